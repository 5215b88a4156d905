import { type ReactNode, type SubmitEvent, useEffect, useRef, useState } from 'react';
import { isRecord } from '../../../../functions/kit/common/json.js';
import type { JsonSchema } from '../../../../functions/kit/schema/schema.js';
import { Alert } from '../parts.js';
import { FieldInput } from './field-input.js';
import { applyEdits, type Edits, type Field, fieldsOf, textOf, valueAt } from './fields.js';

interface Props {
  schema: JsonSchema | undefined;
  /** The name of the value as a whole. */
  label: string;
  initial?: unknown;
  /** Names the sort of thing that `schema` describes. When it changes, what the new one lacks is dropped. */
  variant?: string;
  action: string;
  disabled?: boolean;
  /** The fields cannot be changed, but keep their place and the focus. */
  readOnly?: boolean;
  /** Why the value was refused, where that is known only after `onSubmit`. */
  refusal?: string;
  /** If it rejects, the form shows why and keeps what was typed. */
  onSubmit(value: unknown): unknown;
  before?: ReactNode;
  /** More buttons. */
  children?: ReactNode;
}

interface Draft {
  base: unknown;
  edits: Edits;
  asJson: boolean;
  variant?: string;
}

/** A form for a JSON Schema. The server checks the value; anything can also be written as JSON. */
export function SchemaForm({ schema = {}, label, initial, variant, ...props }: Props): ReactNode {
  const empty = schema.properties ? {} : undefined;
  const [draft, setDraft] = useState<Draft>({ base: initial ?? empty, edits: {}, asJson: false, variant });
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState(false);
  const [unsaved, setUnsaved] = useState(false);
  const { base, edits, asJson } = draft;
  const fields = fieldsOf(asJson ? {} : schema, label, base);
  if (draft.variant !== variant) setDraft({ ...narrowed(draft, fields, schema), variant });

  const form = useRef<HTMLFormElement>(null);
  const refusal = problem ?? props.refusal;
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new refusal moves the focus
  useEffect(() => {
    const field = refusal && refusedField(refusal, fields, edits);
    if (field) form.current?.querySelector<HTMLElement>(`[name="${CSS.escape(field.key)}"]`)?.focus();
  }, [refusal]);

  async function withValue(use: (value: unknown) => unknown): Promise<void> {
    setProblem(undefined);
    setBusy(true);
    try {
      await use(applyEdits(base, fields, edits));
    } catch (error) {
      // A dialog can be closed while it saves, and a failure must not pass for a success.
      if (form.current) setProblem((error as Error).message);
      else alert(`${props.action} failed. ${(error as Error).message}`);
    }
    setBusy(false);
  }

  const isIdle = !busy && !props.disabled && !props.readOnly;
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!isIdle) return;
    void withValue(async (value) => {
      await props.onSubmit(value);
      setUnsaved(false);
    });
  }

  function edit(key: string, text: string): void {
    if (props.readOnly) return;
    setDraft({ ...draft, edits: { ...edits, [key]: text } });
    setProblem(undefined);
  }

  const switchEditor = (value: unknown): void =>
    setDraft({ variant, base: value ?? empty, edits: {}, asJson: !asJson });
  return (
    <form
      ref={form}
      className="schema-form"
      data-unsaved={unsaved && !busy}
      onInput={() => setUnsaved(true)}
      onSubmit={submit}
    >
      {props.before}
      <div className="fields">
        {fields.map((field) => (
          <FieldInput
            key={field.key}
            field={field}
            text={edits[field.key] ?? textOf(field, base)}
            // An empty text that the model itself sent is a value, and must be approvable.
            mayBeEmpty={field.control === 'json' || field.nullable || valueAt(initial, field.path) === ''}
            onChange={(text) => edit(field.key, text)}
          />
        ))}
      </div>
      <Alert message={refusal} />
      <div className="actions">
        {/* Not `disabled`, which would drop the keyboard's focus. */}
        <button type="submit" className="primary" aria-disabled={!isIdle}>
          {props.action}
        </button>
        {props.children}
        {schema.properties !== undefined && (
          <button type="button" className="quiet end" onClick={() => withValue(switchEditor)}>
            {asJson ? 'Edit as form' : 'Edit as JSON'}
          </button>
        )}
      </div>
    </form>
  );
}

/** The field that a refusal names, or else the one that was changed. */
function refusedField(refusal: string, fields: Field[], edits: Edits): Field | undefined {
  const named = fields.find(
    ({ path, label }) => refusal.includes(`${path.join('.')}:`) || refusal.startsWith(label),
  );
  return named ?? fields.find(({ key }) => key in edits);
}

/** Without the properties that `schema` lacks, which no field would show and the server would refuse. */
function narrowed(draft: Draft, fields: Field[], schema: JsonSchema): Draft {
  try {
    const value = draft.asJson ? applyEdits(draft.base, fields, draft.edits) : draft.base;
    const entries = Object.entries(isRecord(value) ? value : {});
    const base = Object.fromEntries(entries.filter(([name]) => name in Object(schema.properties)));
    return { ...draft, base, edits: draft.asJson ? {} : draft.edits };
  } catch {
    // JSON that is half typed stays on show as it is.
    return draft;
  }
}
