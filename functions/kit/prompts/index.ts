import { contentOf } from '../loop/generate.js';
import type { GenerateOptions } from '../loop/options.js';
import type { PromptHost } from '../loop/prompt-host.js';
import type { TypedSchema } from '../schema/schema.js';
import { currentScope } from '../steps/scope.js';
import type { GroupName, StepRunner } from '../steps/step-runner.js';
import type { Parsed, Untyped } from '../tools/tool.js';
import { type Definition, toDefinition } from './definition.js';
import type { Prompt, PromptConfig, PromptInput } from './prompt.js';
import type { Renderer } from './renderer.js';

export type { Prompt, PromptConfig } from './prompt.js';

/** The part of an instance that makes prompts. */
export interface Prompts {
  /**
   * Makes a prompt that is called like a function. `template` is Handlebars, and may use
   * `{{role}}`, `{{history}}`, `{{media}}` and partials.
   *
   * @example
   * const greet = ai.definePrompt({ name: 'greet' }, 'Greet {{name}} warmly.');
   * const { text } = await greet({ name: 'Ada' });
   */
  definePrompt<I extends TypedSchema | undefined = undefined, O extends TypedSchema | undefined = undefined>(
    config: PromptConfig<I, O>,
    template?: string,
  ): Prompt<PromptInput<I>, Parsed<O>>;
  /**
   * A prompt from `definePrompt`, or else the file `name.prompt`, which is read when first called.
   *
   * @example
   * const { text } = await ai.prompt('invitation')({ guest: 'Ada' });
   */
  prompt<Input = Untyped, Output = Untyped>(
    name: string,
    options?: { variant?: string },
  ): Prompt<Input, Output>;
}

/** @internal */
export function createPrompts(host: PromptHost): Prompts {
  const defined = new Map<string, Definition>();
  let renderer: Promise<Renderer> | undefined;

  function toPrompt(name: string, definition?: Definition): Prompt {
    // A computed part is the owner's code and may take steps, so whatever comes before it must end in order.
    const isComputed = (): boolean => {
      const { system, messages, prompt } = definition ?? defined.get(name) ?? {};
      return [system, messages, prompt].some((part) => typeof part === 'function');
    };
    async function render(input?: unknown, options: GenerateOptions = {}): ReturnType<Prompt['render']> {
      const inOrder: StepRunner['track'] = isComputed() ? currentScope().steps.track : (work) => work;
      renderer ??= import('./renderer.js').then(({ Renderer }) => new Renderer(host));
      return (await inOrder(renderer)).render(
        definition ?? defined.get(name) ?? name,
        input,
        options,
        inOrder,
      );
    }
    const step = (input: unknown, options?: GenerateOptions): GroupName => {
      const { content, system } = contentOf(options);
      return {
        kind: 'prompt',
        name: options?.stepName ?? definition?.options.stepName ?? name,
        content: [input, content],
        system,
      };
    };
    return Object.assign(
      (input?: unknown, options?: GenerateOptions) =>
        host.generate(step(input, options), () => render(input, options)),
      {
        stream: (input?: unknown, options?: GenerateOptions) =>
          host.generateStream(step(input, options), () => render(input, options)),
        render: (input?: unknown, options?: GenerateOptions) =>
          isComputed() ? render(input, options) : currentScope().steps.track(render(input, options)),
      },
    );
  }

  return {
    definePrompt(config: PromptConfig<Untyped, Untyped>, template?: string): Prompt<Untyped> {
      const name = withVariant(config.name, config.variant);
      const definition = toDefinition(config, template, `prompt "${name}"`);
      defined.set(name, definition);
      return toPrompt(name, definition);
    },
    prompt: (name, options): Prompt<Untyped> => toPrompt(withVariant(name, options?.variant)),
  };
}

function withVariant(name: string, variant: string | undefined): string {
  return variant ? `${name}.${variant}` : name;
}
