import { startServer, user } from './support.js';

export const api = (paths, rest = {}) => ({
  openapi: '3.0.3',
  info: { title: 'Shop', version: 1 },
  paths,
  ...rest,
});
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const body = (schema, type = 'application/json') => ({
  requestBody: { required: true, content: { [type]: { schema } } },
});
export const object = (properties, required?) => ({ type: 'object', properties, required });
export const string = { type: 'string' };
export const parameter = (name, place, rest = {}) => ({ name, in: place, schema: string, ...rest });

export async function imported(document, handle?) {
  const server = await startServer(handle);
  const me = user({ allowHosts: [server.host] });
  const baseUrl = `${server.origin}/v1/`;
  const importAs = (name, source, rest?) =>
    me.send({
      op: 'importOpenApi',
      name,
      baseUrl,
      document: typeof source === 'string' ? source : JSON.stringify(source),
      ...rest,
    });
  const reply = await importAs('shop', document);
  await me.put('shop', { kind: 'openapi', baseUrl, approval: false });
  const sent = async (name, input?) => {
    await me.call(name, input);
    return server.requests.at(-1);
  };
  return { server, me, reply, sent, importAs, baseUrl };
}
