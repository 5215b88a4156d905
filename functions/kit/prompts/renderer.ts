import { invalidArgument, RekindleError } from '../common/errors.js';
import { isRecord, withoutUndefined } from '../common/json.js';
import { toJson } from '../common/to-json.js';
import { toMessages, toParts } from '../loop/history.js';
import { type GenerateOptions, mergeOptions } from '../loop/options.js';
import type { PromptHost } from '../loop/prompt-host.js';
import type { Message, Part } from '../messages/message.js';
import { type Context, currentScope } from '../steps/scope.js';
import type { StepRunner } from '../steps/step-runner.js';
import { assembleMessages, assembleParts } from './assemble.js';
import { type Definition, toDefinition } from './definition.js';
import { Folder } from './folder.js';
import type { Prompt, PromptContent } from './prompt.js';
import { Templates } from './templates.js';

export class Renderer {
  private readonly folder: Folder;
  private readonly templates: Templates;
  private readonly files = new Map<string, Definition>();

  constructor(private readonly host: Pick<PromptHost, 'promptDir' | 'context'>) {
    this.folder = new Folder(host.promptDir ?? 'prompts');
    this.templates = new Templates(this.folder);
  }

  async render(
    prompt: Definition | string,
    input: unknown,
    call: GenerateOptions,
    inOrder: StepRunner['track'],
  ): ReturnType<Prompt['render']> {
    const definition = typeof prompt === 'string' ? await this.load(prompt) : prompt;
    const options = mergeOptions(definition.options, call);
    const history = toMessages(options.messages ?? []);
    // A history that ends in open calls, to be resumed or answered by hand, already holds this prompt.
    const continues = call.resume || toParts(call.prompt ?? []).some((part) => part.toolResponse);
    if (continues) return { ...options, messages: history };

    const { system, prompt: userPrompt, ...rest } = options;
    const context = { ...this.host.context, ...currentScope().context, ...options.context };
    const variables = await inOrder(checkInput(definition, input));
    const messages: Message[] = [];
    const add = async (
      role: 'system' | 'user',
      content: PromptContent<unknown> | undefined,
    ): Promise<void> => {
      const rendering = this.renderParts(definition, content, variables, context);
      const parts = await (typeof content === 'string' ? inOrder(rendering) : rendering);
      if (parts.length > 0) messages.push({ role, content: parts });
    };
    // Text given at the call is the caller's own, and no template.
    await add('system', system === undefined ? definition.system : toParts(system));
    const rendering = this.renderMessages(definition, variables, context, history);
    messages.push(...(await (typeof definition.messages === 'string' ? inOrder(rendering) : rendering)));
    await add('user', userPrompt === undefined ? definition.prompt : toParts(userPrompt));
    return { ...rest, messages: withoutStaleSystem(messages, history) };
  }

  /** Throws what a call would throw about the file itself, whatever its input. */
  async checkFile(name: string): Promise<void> {
    const { label, system, messages } = await this.load(name);
    for (const source of [system, messages]) {
      if (typeof source === 'string') await asPromptError(label, () => this.templates.load(source));
    }
  }

  private async load(name: string): Promise<Definition> {
    const known = this.files.get(name);
    if (known) return known;
    const label = `prompt file ${name}.prompt`;
    const source = await this.folder.readPrompt(name);
    const { parsePromptFile } = await import('./prompt-file.js');
    const { config, template } = await asPromptError(label, () => parsePromptFile(name, source));
    const definition = toDefinition(config, template, label);
    this.files.set(name, definition);
    return definition;
  }

  private async renderParts(
    { label }: Definition,
    content: PromptContent<unknown> | undefined,
    variables: unknown,
    context: Context,
  ): Promise<Part[]> {
    if (typeof content === 'function') return toParts(await content(variables, { context }));
    if (typeof content !== 'string') return toParts(content ?? []);
    return asPromptError(label, async () =>
      assembleParts((await this.templates.load(content))(variables, context)),
    );
  }

  private async renderMessages(
    { label, messages = [] }: Definition,
    variables: unknown,
    context: Context,
    history: Message[],
  ): Promise<Message[]> {
    if (typeof messages === 'function') return toMessages(await messages(variables, { context, history }));
    if (typeof messages !== 'string') return [...toMessages(messages), ...history];
    return assembleMessages(
      await asPromptError(label, async () => (await this.templates.load(messages))(variables, context)),
      history,
    );
  }
}

async function checkInput({ label, input: schema, defaults }: Definition, input: unknown): Promise<unknown> {
  const given = input ?? {};
  const variables = isRecord(given) && defaults ? { ...defaults, ...withoutUndefined(given) } : given;
  if (!schema) return variables;
  const checked = await schema.check(schema.typed ? variables : toJson(variables, 'The input', Infinity));
  if (checked.ok) return checked.value;
  throw invalidArgument('invalid-input', `The input to the ${label} is not valid: ${checked.problems}`);
}

/** A history taken from an earlier response starts with the system prompt as it was rendered then. */
function withoutStaleSystem(messages: Message[], history: Message[]): Message[] {
  const stale = new Set(history.filter(({ role }) => role === 'system'));
  const fresh = messages.filter((message) => !stale.has(message));
  return fresh.some(({ role }) => role === 'system') ? fresh : messages;
}

/** Reports a parser's or a template's own error as `invalid-prompt`, naming the prompt. */
async function asPromptError<T>(label: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RekindleError || (error as NodeJS.ErrnoException).syscall) throw error;
    throw invalidArgument('invalid-prompt', `The ${label} cannot be used: ${(error as Error).message}`);
  }
}
