import { upgradeFromTwoToThree } from '@scalar/openapi-upgrader/2.0-to-3.0';
import { Allowance, MAX_ENTRIES } from '../../common/allowance.js';
import { toJson } from '../../common/to-json.js';
import type { Api } from './api.js';
import { asFlag, asList, asNode, asString, invalidDocument, type Node, unusable } from './node.js';
import { parametersOf } from './parameters.js';

// The library copies all that it is given, several times and in one go, so it gets one part at a time. Schemas
// stay where they are: references to `#/definitions` work as they do to any other place.

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';

/** A Swagger 2 document, with OpenAPI 3's servers and security schemes. */
export function upgradeRoot(root: Node): Node {
  const { host, basePath, schemes, securityDefinitions } = root;
  const heading = {
    host,
    basePath,
    schemes: asList(schemes).length > 0 ? schemes : ['https'],
    securityDefinitions,
  };
  try {
    const { servers, components } = upgrade(heading);
    return { ...root, servers, components };
  } catch {
    throw invalidDocument('has a host or securityDefinitions that are not those of Swagger 2.');
  }
}

/** A Swagger 2 operation as OpenAPI 3 writes it, with its path's parameters among its own. */
export function upgradeOperation(api: Api, pathItem: Node, fields: Node): Node {
  const given = parametersOf(api, pathItem, fields);
  const consumes = typesOf(api, fields, 'consumes');
  const inForm = given.filter((parameter) => parameter.in === 'formdata');
  const inRest = given.filter((parameter) => parameter.in !== 'formdata');
  const converted = upgradeParameters(inRest, consumes.length > 0 ? consumes : ['application/json']);
  const content = Object.fromEntries(typesOf(api, fields, 'produces').map((type) => [type, {}]));
  const form = inForm.length > 0 && { requestBody: formOf(inForm, consumes) };
  return { ...fields, parameters: [], ...converted, ...form, responses: { default: { content } } };
}

/** Converted as a query's parameters, since the library drops the items, choices and style of a form's. */
function formOf(given: Node[], consumes: string[]): Node {
  const { parameters } = upgradeParameters(given.map((each) => ({ ...each, in: 'query' })));
  const fields = asList(parameters).map(asNode);
  const byName = (value: (field: Node) => unknown): Node =>
    Object.fromEntries(fields.map((field) => [field.name, value(field)]));
  const schema = {
    type: 'object',
    properties: byName(({ schema, description }) => ({ ...asNode(schema), description })),
    required: fields.filter((field) => asFlag(field.required)).map(({ name }) => name),
  };
  const encoding = byName(({ style, explode }) => (style ? { style, explode } : {}));
  const takes = (type: string): boolean => consumes.some((each) => each.startsWith(type));
  const isMultipart = given.some(({ type }) => type === 'file') || (takes(MULTIPART) && !takes(FORM));
  return { content: { [isMultipart ? MULTIPART : FORM]: { schema, encoding } } };
}

function upgradeParameters(parameters: Node[], consumes?: string[]): Node {
  try {
    const { paths } = upgrade({ consumes, paths: { '/': { post: { parameters } } } });
    return asNode(asNode(asNode(paths)['/']).post);
  } catch {
    throw unusable('Its parameters are too large, or are not those of Swagger 2.');
  }
}

function typesOf(api: Api, operation: Node, field: 'consumes' | 'produces'): string[] {
  const types = [operation[field] ?? api.root[field] ?? []].flat();
  return api.readList(types).map((each) => asString(each));
}

function upgrade(part: Node): Node {
  const allowance = new Allowance({ maxBytes: 1024 * 1024, maxEntries: MAX_ENTRIES / 10 });
  return upgradeFromTwoToThree(toJson({ swagger: '2.0', ...part }, 'It', allowance) as Node) as Node;
}
