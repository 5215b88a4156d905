import { join } from 'node:path';
import { buildFunctions } from '../build/functions.js';
import { startConsole } from '../console/server.js';
import { loadRules, startFirestore } from '../emulators/firestore.js';
import { type FunctionsEmulators, startFunctions } from '../emulators/functions.js';
import { choosePorts, LOOPBACK } from '../emulators/ports.js';
import { startGeminiStandIn } from '../gemini-stand-in/index.js';
import { GEMINI_KEY_NAMES, readEnvFile, type Variables } from '../project/env-file.js';
import { readText } from '../project/json-file.js';
import { DEFAULT_DATABASE, type Project } from '../project/project.js';
import { ToolError } from '../tool-error.js';
import { announceStack } from './running-stack.js';

export interface LocalStackOptions {
  /** Use any free ports, in place of those in firebase.json. */
  freePorts?: boolean;
  /** Added to the functions' environment. */
  env?: Variables;
  /** Gets each line that the Functions emulator prints. */
  onLine?: (line: string) => void;
  signal?: AbortSignal;
}

export interface LocalStack {
  projectId: string;
  region: string;
  hosts: FunctionsEmulators['hosts'];
  consoleUrl: string;
  model: 'gemini' | 'stand-in';
  /** Resolves with the reason if an emulator ends. */
  failure: Promise<ToolError>;
  /** Builds the functions again and serves the result. */
  reload(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a project on this machine: the emulators, the console and, without a key, the Gemini stand-in. */
export async function startLocalStack(
  project: Project,
  options: LocalStackOptions = {},
): Promise<LocalStack> {
  const { codebase } = project;
  const { onLine, signal } = options;
  const started: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (const end of started.splice(0).reverse()) await end();
  };

  try {
    const ports = await choosePorts(
      ['functions', 'auth', 'firestore', 'console'],
      options.freePorts ? {} : configuredPorts(project),
    );
    // Only a demo- project keeps the emulators from reaching real services.
    const projectId = project.aliases.default?.startsWith('demo-')
      ? project.aliases.default
      : 'demo-rekindle';

    const firestore = await startFirestore({ port: ports.firestore, resolveFrom: codebase.dir, signal });
    started.push(() => firestore.service?.stop());
    const rulesFile = project.databases.get(DEFAULT_DATABASE)?.rulesFile;
    if (rulesFile) await loadRules(firestore.host, projectId, readText(rulesFile));
    await buildFunctions(codebase);

    const secrets = localSecrets(project);
    const geminiKey = GEMINI_KEY_NAMES.map((name) => secrets[name]).find(Boolean);
    const standIn = geminiKey ? undefined : await startGeminiStandIn();
    started.push(() => standIn?.close());

    const functions = await startFunctions({
      codebase,
      projectId,
      firestoreHost: firestore.host,
      ports,
      env: {
        REKINDLE_CONSOLE_URL: `http://${LOOPBACK}:${ports.console}`,
        ...options.env,
        ...(standIn && { GEMINI_BASE_URL: standIn.baseUrl }),
      },
      secrets: { ...secrets, ...(geminiKey && { GEMINI_API_KEY: geminiKey }) },
      onLine,
      signal,
    });
    started.push(functions.service.stop, announceStack(project, functions));

    // The console runs the app's code too, with this process's environment.
    Object.assign(process.env, functions.env);
    const { region, hosts } = functions;
    const bundlePath = join(functions.dir, codebase.package.main);
    const page = await startConsole({ port: ports.console, projectId, region, hosts, bundlePath });
    started.push(page.close);

    const services = [functions.service, firestore.service].filter((service) => service !== undefined);
    return {
      projectId,
      region,
      hosts,
      consoleUrl: page.url,
      model: standIn ? 'stand-in' : 'gemini',
      failure: Promise.race(services.map((service) => service.ended.then(service.output))).then(
        (output) => new ToolError(`An emulator stopped. Its last output:\n${output.slice(-2000)}`),
      ),
      async reload() {
        try {
          await buildFunctions(codebase);
          await functions.refresh();
        } catch (error) {
          await page.rebuilt(error as Error);
          throw error;
        }
        await page.rebuilt();
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

function configuredPorts({ emulators }: Project): Record<string, number | undefined> {
  return {
    functions: emulators.functions?.port ?? 5001,
    auth: emulators.auth?.port ?? 9099,
    firestore: process.env.FIRESTORE_EMULATOR_HOST ? undefined : (emulators.firestore?.port ?? 8080),
    console: 4000,
  };
}

/** The environment wins over the functions folder's .secret.local. An empty value counts as none. */
function localSecrets({ codebase }: Project): Variables {
  const sources = [readEnvFile(join(codebase.dir, '.secret.local')), process.env];
  const entries = sources.flatMap(Object.entries).map(([name, value]) => [name, value?.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}
