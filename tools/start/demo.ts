import type { Reply } from '../../functions/kit/protocol/index.js';
import { type EmulatedProject, type SignedInUser, signIn } from '../emulators/sign-in.js';
import { ToolError } from '../tool-error.js';
import type { SampleNotebook } from './sample-notebook/index.js';
import type { SampleShop } from './sample-shop.js';

const DEMO_USER = 'demo-user';
const MESSAGE = 'Order groceries: item "oat milk", quantity 2.';
const SIGN_IN_MESSAGE = 'Connect my notebook.';

function demoTools(shop: SampleShop, notebook: SampleNotebook): Record<string, object> {
  const url = `http://${shop.host}/orders`;
  return {
    orderGroceries: {
      kind: 'http',
      description: 'Orders groceries from the corner shop.',
      inputSchema: {
        type: 'object',
        properties: { item: { type: 'string' }, quantity: { type: 'integer', minimum: 1 } },
        required: ['item', 'quantity'],
      },
      request: { method: 'POST', url },
    },
    listPurchases: {
      kind: 'http',
      description: 'Lists earlier purchases.',
      inputSchema: { type: 'object' },
      request: { method: 'GET', url },
    },
    lights: { kind: 'catalog', uses: 'lights', settings: { rooms: ['kitchen', 'hall', 'bedroom'] } },
    notebook: { kind: 'mcp', url: notebook.url, auth: { type: 'connection' } },
  };
}

/** Stores a user's tools and holds one conversation, as an app would: through Firebase's client SDK. */
export async function runDemo(
  project: EmulatedProject,
  shop: SampleShop,
  notebook: SampleNotebook,
): Promise<void> {
  const user = await signIn(project, DEMO_USER);
  try {
    const tools = demoTools(shop, notebook);
    for (const [name, tool] of Object.entries(tools)) await user.call('myTools', { op: 'put', name, tool });
    console.log(`Stored these tools for ${DEMO_USER} in Firestore: ${Object.keys(tools).join(', ')}.\n`);
    await converse(user, shop);
    console.log(`To see a sign-in, tell the assistant in the console: "${SIGN_IN_MESSAGE}"\n`);
  } finally {
    await user.close();
  }
}

async function converse(user: SignedInUser, shop: SampleShop): Promise<void> {
  const say = (speaker: string, text: string): void => console.log(`  ${speaker.padEnd(10)} ${text}`);

  say('User', MESSAGE);
  let reply = await user.call<Reply<string>>('assistant', { op: 'start', input: MESSAGE });
  while (reply.status === 'interrupted' && reply.interrupts.every(({ kind }) => kind === 'approval')) {
    for (const { tool, input } of reply.interrupts) {
      say(
        'Paused',
        `${tool}(${JSON.stringify(input)}) needs approval. Orders at the shop: ${shop.orders.size}.`,
      );
    }
    say('User', 'Approved.');
    const answers = reply.interrupts.map(({ id }) => ({ id, approve: true }));
    reply = await user.call('assistant', { op: 'resume', threadId: reply.threadId, answers });
  }
  if (reply.status !== 'done') {
    throw new ToolError(`The demo run did not finish: ${reply.error?.message ?? `it is ${reply.status}.`}`);
  }
  for (const order of shop.orders.values()) say('Shop', `Received POST /orders: ${JSON.stringify(order)}`);
  say('Assistant', `${reply.output}\n`);
}
