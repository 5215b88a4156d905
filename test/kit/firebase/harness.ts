import { type FlowOptions, onCallFlow } from 'rekindle/firebase';
import { onTestFinished } from 'vitest';
import { serveCallables, wireClient } from '../../support/callable-server.js';

export { chatFlow, gate, payTool } from '../../support/flows.js';

/** Serves `flow` on the Firestore emulator for the current test, with a new user to call it. */
export async function deploy(flow, options: FlowOptions = {}, uid?: string) {
  const callable = onCallFlow(options, flow);
  const server = await serveCallables({ flow: callable });
  onTestFinished(server.close);
  const url = `${server.url}/flow`;
  return { callable, url, user: wireClient(url, uid) };
}

/** The function responses in a request to Gemini, oldest first. */
export const responsesIn = (request) =>
  request.body.contents.flatMap(({ parts }) =>
    parts.flatMap((part) => part.functionResponse?.response ?? []),
  );

export const textsIn = (request) =>
  request.body.contents.flatMap(({ parts }) => parts.flatMap((part) => part.text || []));
