import { readFunctionsEnv, type Variables } from '../project/env-file.js';
import type { Project } from '../project/project.js';

/** The example app's `ALLOWED_TOOL_HOSTS`: what its env files or the shell set, and the sample services too. */
export function allowingHosts({ codebase, aliases }: Project, ...sampleHosts: string[]): Variables {
  const files = readFunctionsEnv(codebase.dir, aliases.default ?? 'default', 'local');
  const hosts = [files.ALLOWED_TOOL_HOSTS, process.env.ALLOWED_TOOL_HOSTS, ...sampleHosts];
  return { ALLOWED_TOOL_HOSTS: hosts.filter(Boolean).join(',') };
}
