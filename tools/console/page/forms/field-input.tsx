import { type ChangeEvent, type KeyboardEvent, type ReactNode, useId } from 'react';
import type { Field } from './fields.js';

interface Props {
  field: Field;
  text: string;
  /** Whether it may be left empty although the schema requires it. */
  mayBeEmpty: boolean;
  onChange(text: string): void;
}

export function FieldInput({ field, text, mayBeEmpty, onChange }: Props): ReactNode {
  const id = useId();
  const { description, examples, default: fallback } = field.schema;
  const hint = fallback ?? (Array.isArray(examples) ? examples[0] : undefined);
  const shared = {
    id,
    name: field.key,
    value: text,
    required: field.required && !mayBeEmpty,
    placeholder: typeof hint === 'string' ? hint : JSON.stringify(hint),
    'aria-describedby': description ? `${id}-hint` : undefined,
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(event.target.value),
  };

  return (
    <div className="field" data-wide={field.control === 'json' || field.schema['x-wide'] === true}>
      <label htmlFor={id} data-required={field.required}>
        {field.label}
      </label>
      {field.control === 'choice' ? (
        <select {...shared}>
          <option value="">{field.required ? 'Choose…' : 'Not set'}</option>
          {field.choices.map((choice) => (
            <option key={JSON.stringify(choice)} value={JSON.stringify(choice, null, 2)}>
              {typeof choice === 'string' ? choice : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      ) : field.control === 'number' ? (
        <input {...shared} type="number" step={field.schema.type === 'integer' ? 1 : 'any'} />
      ) : field.control === 'json' ? (
        <textarea {...shared} className="code" rows={4} spellCheck={false} />
      ) : field.schema.writeOnly ? (
        <input {...shared} type="password" autoComplete="off" />
      ) : (
        <textarea {...shared} rows={1} spellCheck={false} onKeyDown={submitOnEnter} />
      )}
      {typeof description === 'string' && <small id={`${id}-hint`}>{description}</small>}
    </div>
  );
}

/** Shift+Enter makes a new line. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  // A key that is still down from answering a card must not send what the focus has moved to.
  if (!event.repeat) event.currentTarget.form?.requestSubmit();
}
