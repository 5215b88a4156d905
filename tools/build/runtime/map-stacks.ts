// Part of every deploy bundle: it makes stacks name source files and lines. Node's own switch for this
// cannot be set from inside a bundle, and reads every map at start-up. This reads one when a stack needs it.
import { existsSync, readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { fileURLToPath } from 'node:url';

const POSITION = /(file:\/\/\S+\.js):(\d+):(\d+)/g;

const maps = new Map<string, SourceMap | undefined>();

function mapOf(fileUrl: string): SourceMap | undefined {
  if (!maps.has(fileUrl)) {
    const file = new URL(`${fileUrl}.map`);
    const isOurs = !fileUrl.includes('/node_modules/') && existsSync(file);
    maps.set(fileUrl, isOurs ? new SourceMap(JSON.parse(readFileSync(file, 'utf8'))) : undefined);
  }
  return maps.get(fileUrl);
}

function toSource(position: string, fileUrl: string, line: string, column: string): string {
  const origin = mapOf(fileUrl)?.findOrigin(Number(line), Number(column));
  if (!origin || !('fileName' in origin)) return position;
  return `${fileURLToPath(new URL(origin.fileName, fileUrl))}:${origin.lineNumber}:${origin.columnNumber}`;
}

const formatStack = Error.prepareStackTrace;

Error.prepareStackTrace = (error, frames) => {
  const stack = formatStack(error, frames);
  // Firestore's client takes the stack of an error with no message before every operation, in case it fails.
  if (typeof stack !== 'string' || !error.message) return stack;
  // An error's message may hold users' text, which must not choose a file to read.
  const files = new Set(frames.map((frame) => frame.getFileName()));
  return stack.replace(POSITION, (position, fileUrl, line, column) =>
    files.has(fileUrl) ? toSource(position, fileUrl, line, column) : position,
  );
};
