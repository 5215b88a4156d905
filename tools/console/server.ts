import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { EmulatedProject } from './api.js';
import { appProcess } from './app-process.js';
import { builds } from './builds.js';
import { type Content, handleRequest } from './handle-request.js';
import { testUsers } from './test-users.js';

export interface ConsoleOptions extends EmulatedProject {
  port: number;
  /** The built entry of the functions. */
  bundlePath: string;
}

const PAGE_FILES = [
  ['/', 'index.html', 'text/html; charset=utf-8'],
  // Redirect URIs for connecting an account.
  ['/connected', 'index.html', 'text/html; charset=utf-8'],
  ['/mcp-connected', 'index.html', 'text/html; charset=utf-8'],
  ['/page.js', 'page.js', 'text/javascript; charset=utf-8'],
  ['/page.css', 'page.css', 'text/css; charset=utf-8'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

export interface RunningConsole {
  url: string;
  /** Call after each build of the app, with its error if it failed. Open pages follow. */
  rebuilt(error?: Error): Promise<void>;
  close(): Promise<void>;
}

/** Serves the console on loopback, for an app that runs on the emulators. */
export async function startConsole(options: ConsoleOptions): Promise<RunningConsole> {
  const { port, bundlePath, projectId, region, hosts } = options;
  const project = { projectId, region, hosts };
  const built = await builtConsole();
  const files = new Map<string, Content>();
  for (const [path, name, type] of PAGE_FILES) {
    files.set(path, { type, body: await readFile(join(built.dir, name)) });
  }

  const app = appProcess(join(built.dir, 'app.mjs'), bundlePath, project);
  const { nextBuild, announce } = builds();
  const api = { ...app.api, ...testUsers(project), nextBuild, project: async () => project };
  const server = createServer(handleRequest(api, files, project));
  const close = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await Promise.all([closed, app.stop()]);
    await built.remove();
  };

  await once(server.listen(port, '127.0.0.1'), 'listening').catch(async (error) => {
    await close();
    throw error;
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async rebuilt(error) {
      if (!error) await app.stop();
      announce(error?.message);
    },
    close,
  };
}

/** The package ships the console built. A checkout builds it at each start. */
async function builtConsole(): Promise<{ dir: string; remove(): Promise<void> }> {
  const shipped = fileURLToPath(new URL('./console/', import.meta.url));
  if (existsSync(shipped)) return { dir: shipped, remove: async () => {} };

  const dir = await mkdtemp(join(tmpdir(), 'rekindle-console-'));
  const { buildConsole } = await import('./build.js');
  await buildConsole(dir);
  return { dir, remove: () => rm(dir, { recursive: true, force: true }) };
}
