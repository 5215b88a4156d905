import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import type { FunctionAddress } from '../../../functions/kit/firebase/function-queue.js';
import type { Probe, ProbeResult } from '../../../functions/kit/firebase/probe/protocol.js';
import { deploy, grantInvoker, type Place, readLog } from './fixes.js';

/** Why a task function gave no results. */
export interface Refusal {
  message: string;
  fix: string;
}

type FunctionPlace = Place & { address: FunctionAddress };

// A cold start, and then two rounds of checks, each with a limit of a minute.
const TIME_LIMIT_MS = 180_000;

/** Calls the task function directly, so that it can answer even if its queue or its database is broken. */
export async function sendProbe(probe: Probe, place: FunctionPlace): Promise<ProbeResult[] | Refusal> {
  const route = await (process.env.FIRESTORE_EMULATOR_HOST ? emulatedRoute(place) : liveRoute(place));
  if ('fix' in route) return route;
  try {
    const response = await fetch(route.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...route.headers },
      body: JSON.stringify({ data: { probe } }),
      signal: AbortSignal.timeout(TIME_LIMIT_MS),
    });
    const { error } = await response.json().catch(() => ({}));
    return error?.details?.results ?? refusalOf(response.status, error?.message, place);
  } catch (error) {
    return { message: `${route.url} did not answer: ${(error as Error).message}`, fix: readLog(place) };
  }
}

function refusalOf(status: number, said: string | undefined, place: FunctionPlace): Refusal {
  if (status === 401 || status === 403) {
    return {
      message: 'Your account may not call it.',
      fix: grantInvoker(place, '--member=user:$(gcloud config get account)'),
    };
  }
  if (status === 404) {
    const message = `It is not deployed in ${place.address.region}, or its ingress settings keep this machine out.`;
    return { message, fix: deploy(place) };
  }
  if (status < 500) {
    return { message: `What is deployed is not this code. ${said ?? ''}`.trim(), fix: deploy(place) };
  }
  return { message: `It failed, with HTTP status ${status}.`, fix: readLog(place) };
}

interface Route {
  url: string;
  headers?: Record<string, string>;
}

async function liveRoute({ projectId, address }: FunctionPlace): Promise<Route | Refusal> {
  try {
    const { stdout: token } = await promisify(exec)('gcloud auth print-identity-token');
    return {
      url: `https://${address.region}-${projectId}.cloudfunctions.net/${address.name}`,
      headers: { authorization: `Bearer ${token.trim()}` },
    };
  } catch {
    return {
      message: 'Calling it needs an identity token from the Google Cloud CLI.',
      fix: 'Install the Google Cloud CLI, and run: gcloud auth login',
    };
  }
}

/** Both `rekindle dev` and `firebase emulators:exec` name their hub, which knows the other emulators. */
async function emulatedRoute({ projectId, address }: FunctionPlace): Promise<Route | Refusal> {
  const hub = process.env.FIREBASE_EMULATOR_HUB;
  const { functions } = hub
    ? await (await fetch(`http://${hub}/emulators`)).json()
    : { functions: undefined };
  if (functions) {
    return {
      url: `http://${functions.host}:${functions.port}/${projectId}/${address.region}/${address.name}`,
    };
  }
  return {
    message: 'FIRESTORE_EMULATOR_HOST is set, but no Functions emulator is known.',
    fix: 'Start the local stack with "rekindle dev", or unset the variable to reach a live project.',
  };
}
