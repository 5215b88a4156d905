import { type Command, InvalidArgumentError, Option } from 'commander';
import type { FlowHandle } from '../../functions/kit/firebase/flow-handle.js';
import type { GetReply, ListReply, Reply } from '../../functions/kit/protocol/index.js';
import { ToolError } from '../tool-error.js';
import { describeMessage, describeReply, describeSteps } from './describe-thread.js';
import { addUserCommand, openApp, userOf } from './open-app.js';
import { print } from './run-program.js';

interface AnswerOptions {
  approve?: true;
  deny?: true;
  input?: Parsed;
  output?: Parsed;
  reason?: string;
}

/** Wrapped, because commander does not keep `null` as an option's value. */
type Parsed = { value: unknown };

export function addThreadsCommand(program: Command): void {
  const threads = addUserCommand(program, 'threads', "read and answer a user's threads");

  threads
    .command('list')
    .description('list the threads of every flow, newest first')
    .addOption(
      new Option('--status <status>').choices(['done', 'interrupted', 'running', 'failed', 'cancelled']),
    )
    .action(async ({ status }: { status?: string }, command: Command) => {
      const all: (ListReply['threads'][number] & { function: string })[] = [];
      for (const [name, flow] of await openApp(command, 'flows')) {
        const pages = await allPages<ListReply>(flow, userOf(command), { op: 'list', status });
        all.push(...pages.flatMap((page) => page.threads.map((thread) => ({ ...thread, function: name }))));
      }
      all.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
      const lines = all.map(
        (t) => `${t.threadId}  ${t.updatedAt}  ${t.status.padEnd(11)}  ${t.function}  ${t.title}`,
      );
      print(command, { threads: all }, () => (lines.length > 0 ? lines : ['No threads.']));
    });

  threads
    .command('show <thread>')
    .description("print the messages, and the last run's steps, state and real cause of failure")
    .action(async (threadId: string, _options, command: Command) => {
      const uid = userOf(command);
      const [pages, { steps, cause }] = await withThread(command, (flow) =>
        Promise.all([
          allPages<GetReply>(flow, uid, { op: 'get', threadId }),
          flow.server.steps({ uid, threadId }),
        ]),
      );
      const messages = pages.toReversed().flatMap((page) => page.messages);
      const thread = { ...(pages[0] as GetReply), messages, cursor: undefined, steps, cause };
      print(command, thread, () => [
        ...messages.flatMap(describeMessage),
        '',
        ...describeSteps(steps),
        ...describeReply(thread),
      ]);
    });

  threads
    .command('answer <thread> <interrupt>')
    .description("answer an interrupt with the server's rights; the run then goes on in this process")
    .addOption(new Option('--approve', 'let the call run').conflicts(['deny', 'output', 'reason']))
    .addOption(
      new Option('--input <json>', 'with --approve: edited arguments')
        .argParser(parseValue)
        .conflicts(['deny', 'output']),
    )
    .addOption(new Option('--deny', 'refuse the call').conflicts('output'))
    .addOption(new Option('--reason <text>', 'with --deny: what the model is told').conflicts('output'))
    .option('--output <json>', "the call's result", parseValue)
    .action(async (threadId: string, id: string, options: AnswerOptions, command: Command) => {
      const { approve, deny, input, output, reason } = options;
      if (!approve && !deny && !output) command.error('error: give --approve, --deny or --output');
      const answer = output
        ? { id, output: output.value }
        : { id, approve: !deny, input: input?.value, reason };
      await act(command, { op: 'resume', threadId, answers: [answer] });
    });

  threads
    .command('cancel <thread>')
    .description("stop the thread's last run")
    .action((threadId: string, _options, command: Command) => act(command, { op: 'cancel', threadId }));
}

async function act(command: Command, request: object): Promise<void> {
  const reply = (await withThread(command, (flow) => flow.request(userOf(command), request))) as Reply;
  print(command, reply, describeReply);
  if (reply.status === 'failed') process.exitCode = 1;
}

/** A thread belongs to one flow, and the others do not find it. */
async function withThread<T>(command: Command, use: (flow: FlowHandle) => Promise<T>): Promise<T> {
  for (const flow of (await openApp(command, 'flows')).values()) {
    try {
      return await use(flow);
    } catch (error) {
      if ((error as { reason?: string }).reason !== 'thread-not-found') throw error;
    }
  }
  throw new ToolError(`The user "${userOf(command)}" has no such thread.`);
}

async function allPages<Page extends GetReply | ListReply>(
  flow: FlowHandle,
  uid: string,
  request: object,
): Promise<Page[]> {
  const pages: Page[] = [];
  do pages.push((await flow.request(uid, { ...request, cursor: pages.at(-1)?.cursor })) as Page);
  while (pages.at(-1)?.cursor);
  return pages;
}

function parseValue(text: string): Parsed {
  try {
    return { value: JSON.parse(text) };
  } catch {
    throw new InvalidArgumentError(`It must be JSON. Text needs its own quotes, as in '"yes"'.`);
  }
}
