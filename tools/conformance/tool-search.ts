import { join } from 'node:path';
import { dynamicTool, type Tool } from 'rekindle';
import { narrowTools } from '../../functions/kit/tools/search/index.js';
import { type Question, readLines } from './bfcl/cases.js';
import type { SuiteReport } from './report.js';

const FILE = 'BFCL_v4_live_multiple.json';
/** The share that the search library gets with its default settings, which ours must beat. */
const FLOOR = 0.92;

export async function run(dataDir: string): Promise<SuiteReport> {
  const questions = readLines<Question>(join(dataDir, 'bfcl', FILE));
  const answers = readLines<{ id: string; ground_truth: object[] }>(
    join(dataDir, 'bfcl', 'possible_answer', FILE),
  );
  const rightTool = new Map(
    answers.map(({ id, ground_truth }) => [id, Object.keys(ground_truth[0] ?? {})[0]]),
  );
  const tools = toolsOf(questions);
  const { searchTool } = await narrowTools(tools, [], 128);

  const shortfalls = [];
  for (const { id, question } of questions) {
    const query = question.flat().findLast(({ role }) => role === 'user')?.content ?? '';
    const found: { tools: { name: string }[] } = await searchTool({ query });
    if (!found.tools.slice(0, 10).some(({ name }) => name === rightTool.get(id))) {
      shortfalls.push({ name: id, reason: `${rightTool.get(id)} is not in the top 10.` });
    }
  }
  const hits = questions.length - shortfalls.length;
  const share = hits / questions.length;
  return {
    title: 'Tool search on BFCL live_multiple',
    counts: {
      tools: tools.length,
      questions: questions.length,
      'right tool in the top 10': `${hits} (${(share * 100).toFixed(1)}%)`,
    },
    shortfalls,
    ok: share > FLOOR,
  };
}

/** Where the file defines a name more than once, the first definition stands. */
function toolsOf(questions: Question[]): Tool[] {
  const tools = new Map<string, Tool>();
  for (const { name, description, parameters } of questions.flatMap((each) => each.function)) {
    if (tools.has(name)) continue;
    // The search reads no types, and BFCL's are not JSON Schema's.
    const untyped = JSON.stringify(parameters, (key, value) =>
      key === 'type' && typeof value === 'string' ? undefined : value,
    );
    tools.set(name, dynamicTool({ name, description, inputJsonSchema: JSON.parse(untyped), origin: 'user' }));
  }
  return [...tools.values()];
}
