import { dynamicTool, type GenerateOptions, type ModelRequest, rekindle, type Tool } from 'rekindle';
import { testFlow } from 'rekindle/testing';

const SYSTEM = 'You help the staff of a small company with its records. Be brief, and use the tools. '.repeat(
  6,
);
const SUBJECTS =
  'invoice ticket shipment meeting contract candidate expense customer supplier product warehouse campaign lease payroll survey recipe vehicle course patent backup server alert budget coupon refund review article podcast donation permit'.split(
    ' ',
  );
const ACTIONS = 'list find create update delete archive export share approve count'.split(' ');
const PHRASES = [
  'Please ACTION the SUBJECT from last week.',
  'Can you ACTION that SUBJECT for Dana?',
  'I need to ACTION a SUBJECT today.',
];

interface Conversation {
  turns: number;
  options: GenerateOptions;
  /** What the user says, and the tool that the model calls for it, if any. */
  turn(index: number): { text: string; tool?: string };
}

/** How much of what the model is sent repeats the start of the request before. Sizes are counted, not timed. */
export async function measurePrefix(): Promise<void> {
  // Each of these runs logs a line, and they would drown the table.
  console.info = () => {};
  const rows = {
    '300 turns, a 10,000-token history': await play({
      turns: 300,
      options: { maxHistoryTokens: 10_000 },
      turn: (index) => ({ text: prose(index, 20 + ((index * 7) % 40)) }),
    }),
    '40 turns on seven topics, 300 tools': await play({
      turns: 40,
      options: { tools: SUBJECTS.flatMap((subject) => ACTIONS.map((action) => toolFor(action, subject))) },
      turn(index) {
        const [subject, action] = [pick(SUBJECTS, (index % 7) * 4), pick(ACTIONS, index * 3)];
        const text = pick(PHRASES, index).replace('ACTION', action).replace('SUBJECT', subject);
        return { text, tool: index % 2 === 0 ? `${action}_${subject}` : undefined };
      },
    }),
  };
  console.table(rows);
}

/** Each turn is a run of its own, so only the stored thread carries anything from one to the next. */
async function play({ turns, options, turn }: Conversation): Promise<Record<string, string | number>> {
  const ai = rekindle();
  const sum = { requests: 0, sent: 0, repeated: 0, firstSent: 0, firstRepeated: 0 };
  let previous = '';
  let index = 0;
  const model = ai.defineModel({ name: 'bench' }, (request) => {
    const input = inputOf(request);
    const repeated = commonLength(previous, input);
    const opensTurn = request.messages.at(-1)?.role === 'user';
    previous = input;
    sum.requests++;
    sum.sent += input.length;
    sum.repeated += repeated;
    sum.firstSent += opensTurn ? input.length : 0;
    sum.firstRepeated += opensTurn ? repeated : 0;
    const name = opensTurn ? turn(index).tool : undefined;
    const part = name
      ? { toolRequest: { name, input: {} } }
      : { text: prose(index, 40 + ((index * 13) % 80)) };
    return { message: { role: 'model', content: [part] } };
  });
  const flow = ai.defineFlow(
    'chat',
    async (text: string) => (await ai.chat({ model, system: SYSTEM, ...options }).send(text)).text,
  );
  const user = testFlow(flow, { limits: { startsPerMinute: Infinity, tokensPerDay: Infinity } });
  for (let threadId: string | undefined; index < turns; index++) {
    const reply = await user.start(turn(index).text, { threadId });
    if (reply.status !== 'done') throw new Error(`Turn ${index} ended as ${reply.status}.`);
    threadId = reply.threadId;
  }
  const percent = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(1)}%`;
  return {
    Repeated: percent(sum.repeated, sum.sent),
    "In each turn's first request": percent(sum.firstRepeated, sum.firstSent),
    'Tokens a request': Math.round(sum.sent / sum.requests / 4),
    'New tokens a request': Math.round((sum.sent - sum.repeated) / sum.requests / 4),
  };
}

/** In the order that is worst for a cache: a change to the declarations loses all that follows. */
function inputOf({ tools, messages }: ModelRequest): string {
  const parts = messages.map(({ role, content }) => [role, content.map(({ metadata: _, ...part }) => part)]);
  return JSON.stringify([tools, parts]);
}

function commonLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function toolFor(action: string, subject: string): Tool {
  const properties = {
    id: { type: 'string', description: `The id of the ${subject}.` },
    owner: { type: 'string', description: 'The person who is responsible for it.' },
    since: { type: 'string', description: 'The earliest day to look at.' },
  };
  const description = `Use this to ${action} a ${subject} in the company's records.`;
  const config = {
    name: `${action}_${subject}`,
    description,
    inputJsonSchema: { type: 'object', properties },
  };
  return dynamicTool({ ...config, origin: 'user' }, () => ({ done: true }));
}

function prose(seed: number, words: number): string {
  return `${seed}: ${Array.from({ length: words }, (_, at) => pick(SUBJECTS, seed + at * at)).join(' ')}`;
}

function pick(list: string[], index: number): string {
  return list[index % list.length] as string;
}
