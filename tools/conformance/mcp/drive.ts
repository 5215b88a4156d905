import { randomUUID } from 'node:crypto';
import type { CallableRequest } from 'firebase-functions/https';
import { rekindle } from 'rekindle';
import type { Answer, Interrupt, Reply, ToolListReply } from 'rekindle/client';
import { type ConnectionsOptions, defineUserTools, onCallFlow, onCallUserTools } from 'rekindle/firebase';

/** What the suite tells a client. */
export interface Scenario {
  name: string;
  url: string;
  toolCalls?: ToolCall[];
  /** A client that the authorization server at `issuer` already knows. */
  client_id?: string;
  client_secret?: string;
  issuer?: string;
}

interface ToolCall {
  name: string;
  arguments: Record<string, unknown>;
}

type Send = <Result>(data: object) => Promise<Result>;

const NAME = 'server';
const MAX_SIGN_INS = 2;
const MAX_PAUSES = 5;
/** These fit every tool that the suite does not give arguments for. */
const ARGUMENTS = { a: 1, b: 2, region: 'eu' };

/** Plays one scenario as an app and its user would: through the two callables, and nothing else. */
export async function drive(scenario: Scenario): Promise<void> {
  const { url, name, issuer } = scenario;
  const app = createApp(new URL(url).host, await connectionsFor(scenario));
  const auth = name.startsWith('auth/') ? { type: 'connection', name: issuer && 'known' } : undefined;
  await app.tools({ op: 'put', name: NAME, tool: { kind: 'mcp', url, auth, approval: false } });
  const offered = async (): Promise<string[]> =>
    (await app.tools<ToolListReply>({ op: 'list' })).documents.flatMap(({ tools }) => tools);
  for (let tries = 0; (await offered()).includes(`connect_${NAME}`); tries++) {
    if (tries === MAX_SIGN_INS) throw new Error('Signing in did not open the list of tools.');
    await signIn(app.tools, auth?.name ?? NAME);
  }

  const everyTool = (await offered()).map((tool) => ({ name: tool, arguments: ARGUMENTS }));
  // All are begun before any is answered, so that one call's state could leak into another's.
  const calls = scenario.toolCalls ?? everyTool;
  const replies = await Promise.all(calls.map((input) => app.flow<Reply>({ op: 'start', input })));
  for (let reply of replies) {
    for (let pauses = 0; reply.status === 'interrupted' && pauses < MAX_PAUSES; pauses++) {
      const answers = await Promise.all(reply.interrupts.map((interrupt) => answer(app.tools, interrupt)));
      reply = await app.flow({ op: 'resume', threadId: reply.threadId, answers });
    }
    if (reply.status !== 'done') throw new Error(reply.error?.message ?? `The run is ${reply.status}.`);
  }
}

async function answer(tools: Send, { id, kind, metadata }: Interrupt): Promise<Answer> {
  if (kind === 'input') return { id, output: { confirmed: true } };
  await signIn(tools, Object(metadata).connection);
  return { id, approve: true };
}

/** The suite's consent pages redirect at once, so one request stands in for the browser. */
async function signIn(tools: Send, name: string): Promise<void> {
  const { url } = await tools<{ url: string }>({ op: 'connect', name });
  if (new URL(url).hostname !== 'localhost') throw new Error(`The consent page is not the suite's: ${url}`);
  const { headers } = await fetch(url, { redirect: 'manual' });
  await tools({ op: 'finishConnect', url: headers.get('location') });
}

/** A client that was registered beforehand is a provider, whose endpoints an owner copies from the metadata. */
async function connectionsFor({
  url,
  issuer,
  client_id = '',
  client_secret,
}: Scenario): Promise<ConnectionsOptions> {
  const connections = {
    redirectUri: 'http://localhost:3000/connected',
    mcpRedirectUri: 'http://localhost:3000/mcp-connected',
    clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
  };
  if (!issuer) return connections;
  const metadata = await (await fetch(`${issuer}/.well-known/oauth-authorization-server`)).json();
  const endpoints = { authorizationUrl: metadata.authorization_endpoint, tokenUrl: metadata.token_endpoint };
  const client = { clientId: client_id, clientSecret: client_secret, clientAuth: 'basic' } as const;
  return { ...connections, providers: { known: { ...endpoints, ...client, origins: [url], resource: url } } };
}

function createApp(host: string, connections: ConnectionsOptions): { tools: Send; flow: Send } {
  const auth = { uid: randomUUID(), token: {} };
  const secretKey = randomUUID();
  const allowHosts = [host];

  function deploy(): Record<'tools' | 'flow', { run(request: CallableRequest): unknown }> {
    const userTools = defineUserTools({
      allowHosts,
      connections,
      secretKey,
      resolveHost: async () => ['127.0.0.1'],
    });
    const flow = rekindle().defineFlow('call', async (call: ToolCall) => {
      // A tool's schema is enforced, and one scenario gives null for a boolean. It accepts its absence too.
      const given = Object.entries(call.arguments).filter(([, value]) => value !== null);
      return (await userTools.load()).find(({ name }) => name === call.name)?.(Object.fromEntries(given));
    });
    return { tools: onCallUserTools(userTools), flow: onCallFlow({}, flow) };
  }

  let deployed = deploy();
  const sender = (callable: 'tools' | 'flow'): Send =>
    async function send<Result>(data: object): Promise<Result> {
      try {
        return (await deployed[callable].run({ data, auth } as CallableRequest)) as Result;
      } catch (error) {
        // The suite's authorization servers are on ports that it does not announce, so each is allowed once it is met.
        const met = /(localhost:\d+) is not allowed/.exec((error as Error).message)?.[1];
        if (!met || allowHosts.includes(met)) throw error;
        allowHosts.push(met);
        deployed = deploy();
        return send(data);
      }
    };
  return { tools: sender('tools'), flow: sender('flow') };
}
