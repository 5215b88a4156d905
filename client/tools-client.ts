import type { Functions } from 'firebase/functions';
import type {
  OpenApiImport,
  UserToolsReplies as Replies,
  SecretInput,
  ToolDocument,
  UserToolsRequest,
} from '../functions/kit/protocol/user-tools.js';
import { type ConnectionOptions, connect } from './connection.js';

/** The signed-in user's own tools and secrets. */
export interface ToolsClient {
  list(): Promise<Replies['list']>;
  put(name: string, tool: ToolDocument): Promise<Replies['put']>;
  delete(name: string): Promise<Replies['delete']>;
  putSecret(name: string, secret: SecretInput): Promise<Replies['putSecret']>;
  deleteSecret(name: string): Promise<Replies['deleteSecret']>;
  importOpenApi(name: string, source: OpenApiImport): Promise<Replies['importOpenApi']>;
}

/** A client for the function called `name`, which `onCallUserTools` made. */
export function toolsClient(functions: Functions, name: string, options?: ConnectionOptions): ToolsClient {
  const connection = connect(functions, name, options);
  const send = <Result>(request: UserToolsRequest): Promise<Result> => connection(() => request);
  return {
    list: () => send({ op: 'list' }),
    put: (name, tool) => send({ op: 'put', name, tool }),
    delete: (name) => send({ op: 'delete', name }),
    putSecret: (name, secret) => send({ ...secret, op: 'putSecret', name }),
    deleteSecret: (name) => send({ op: 'deleteSecret', name }),
    importOpenApi: (name, source) => send({ ...source, op: 'importOpenApi', name }),
  };
}
