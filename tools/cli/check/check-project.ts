import { DEFAULT_DATABASE, type Project } from '../../project/project.js';
import { ToolError } from '../../tool-error.js';
import { checkIndexes, checkProjectId, checkRuntime, checkUpload } from './config.js';
import { error, type Finding } from './finding.js';
import { checkFunctions, type LoadedUpload, loadUpload } from './functions.js';
import { checkPrompts } from './prompts.js';
import { checkRules } from './rules.js';

/** Runs every check. One that cannot run, as when its file is broken, reports that and spares the rest. */
export async function checkProject(project: Project, idOrAlias?: string): Promise<Finding[]> {
  const projectId = project.aliases[idOrAlias ?? 'default'] ?? idOrAlias;
  let upload: LoadedUpload | undefined;
  const ofFunctions = await findingsOf('functions', async () => {
    upload = await loadUpload(project, projectId);
    return checkFunctions(project, upload);
  });
  const databases = databasesOf(upload);
  // Users' tools are in the default database unless their own option moves them.
  const toolDatabases =
    upload?.app.userTools.size && project.databases.has(DEFAULT_DATABASE) ? [DEFAULT_DATABASE] : [];

  const flows = [...(upload?.app.flows.values() ?? [])];
  const isLive = (id: string): boolean =>
    flows.some((flow) => flow.options.live && flow.firestore().databaseId === id);

  const findings = await Promise.all([
    findingsOf('project', () => checkProjectId(projectId)),
    findingsOf('runtime', () => checkRuntime(project)),
    findingsOf('upload', () => checkUpload(project)),
    ...databases.map((id) => findingsOf('indexes', () => checkIndexes(project, id, isLive(id)))),
    ...[...new Set([...databases, ...toolDatabases])].map((id) =>
      findingsOf('rules', () => checkRules(project, id, isLive(id))),
    ),
    findingsOf('prompts', () => checkPrompts(project)),
  ]);
  return [...findings.flat(), ...ofFunctions];
}

function databasesOf(upload: LoadedUpload | undefined): string[] {
  const used = [...(upload?.app.flows.values() ?? [])].map((flow) => flow.firestore().databaseId);
  return used.length > 0 ? [...new Set(used)] : [DEFAULT_DATABASE];
}

async function findingsOf(
  name: Finding['check'],
  check: () => Finding[] | Promise<Finding[]>,
): Promise<Finding[]> {
  try {
    return await check();
  } catch (thrown) {
    if (!(thrown instanceof ToolError)) throw thrown;
    return [error(name, thrown.message)];
  }
}
