import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonSchema } from 'rekindle';
import { isRecord } from '../../../functions/kit/common/json.js';

export interface Case {
  id: string;
  messages: { role: 'system' | 'user' | 'model'; content: string }[];
  tools: { name: string; description: string; inputJsonSchema: JsonSchema }[];
  calls: { name: string; args: Record<string, unknown> }[];
}

export interface Question {
  id: string;
  question: { role: 'system' | 'user' | 'assistant'; content: string }[][];
  function: { name: string; description: string; parameters: JsonSchema }[];
}

/** Each argument lists its acceptable values, and `""` means that it may be left out. */
type Choices = Record<string, unknown>;

const TYPES: Record<string, string> = { dict: 'object', float: 'number', tuple: 'array' };

export function readCases(dataDir: string): Case[] {
  const folder = join(dataDir, 'bfcl');
  return readdirSync(join(folder, 'possible_answer')).flatMap((file) => {
    const answers = readLines<{ id: string; ground_truth: Record<string, Choices>[] }>(
      join(folder, 'possible_answer', file),
    );
    const answerById = new Map(answers.map(({ id, ground_truth }) => [id, ground_truth]));
    return readLines<Question>(join(folder, file)).map((question) =>
      toCase(question, answerById.get(question.id) ?? []),
    );
  });
}

export function readLines<T>(path: string): T[] {
  return readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

function toCase({ id, question, function: functions }: Question, answer: Record<string, Choices>[]): Case {
  const tools = functions.map(({ name, description, parameters }) => ({
    name,
    description,
    inputJsonSchema: toJsonSchema(parameters),
  }));
  return {
    id,
    messages: question
      .flat()
      .map(({ role, content }) => ({ role: role === 'assistant' ? 'model' : role, content })),
    tools,
    calls: answer.flatMap(Object.entries<Choices>).map(([name, choices]) => ({
      name,
      args: choose(choices, tools.find((tool) => tool.name === name)?.inputJsonSchema),
    })),
  };
}

function toJsonSchema({ type, properties, items, ...rest }: JsonSchema): JsonSchema {
  const schema: JsonSchema =
    type === 'any' || type === undefined ? rest : { type: TYPES[String(type)] ?? type, ...rest };
  if (isRecord(items)) schema.items = toJsonSchema(items);
  if (isRecord(properties)) {
    const fields = Object.entries(properties as Record<string, JsonSchema>);
    schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, toJsonSchema(field)]));
  }
  return schema;
}

/** The shortest reference answer: what may be left out is, and otherwise the first value counts. */
function choose(choices: Choices, schema: JsonSchema | undefined): Record<string, unknown> {
  const required = [schema?.required].flat();
  const properties = schema?.properties as Record<string, JsonSchema> | undefined;
  const chosen = Object.entries(choices).flatMap(([name, listed]) => {
    const values = Array.isArray(listed) ? listed : [listed];
    if (values.length === 0 || (values.includes('') && !required.includes(name))) return [];
    return [[name, toValue(values.find((value) => value !== '') ?? values[0], properties?.[name])]];
  });
  return Object.fromEntries(chosen);
}

function toValue(value: unknown, schema: JsonSchema | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => toValue(item, schema?.items as JsonSchema));
  return isRecord(value) ? choose(value, schema) : value;
}
