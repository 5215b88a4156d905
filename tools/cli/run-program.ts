import { type Command, CommanderError } from 'commander';
import { ToolError } from '../tool-error.js';

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

/** Prints a command's result: as JSON under --json, or else as the lines that `describe` gives. */
export function print<T>(command: Command, result: T, describe: (result: T) => string[]): void {
  const text = command.optsWithGlobals().json
    ? JSON.stringify(result, null, 2)
    : describe(result).map(withoutControls).join('\n');
  process.stdout.write(`${text}\n`);
}

/** Users and models write much of what is printed. Their control characters must not steer the terminal. */
function withoutControls(line: string): string {
  return line.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

/** Runs the command line and exits. `program` must have been given `exitOverride()`. */
export async function runProgram(program: Command): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error, Boolean(program.opts().json));
  }
  // An app that was loaded may hold connections open.
  process.stdout.write('', () => process.stderr.write('', () => process.exit()));
}

function report(thrown: unknown, json: boolean): number {
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  const { message, reason } = error as Error & { reason?: string };
  const usage = error instanceof CommanderError;
  if (usage && error.exitCode === 0) return 0;

  if (json) process.stdout.write(`${JSON.stringify({ error: { message, reason } })}\n`);
  // By name, because an app's bundle holds a copy of the class. Commander prints its own errors.
  const expected = error instanceof ToolError || error.name === 'RekindleError';
  if (!usage) console.error(expected ? withoutControls(message) : error);
  return usage ? EXIT_USAGE : EXIT_FAILED;
}
