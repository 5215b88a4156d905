import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { OpenAPIV3 } from 'openapi-types';
import type { UserTools } from 'rekindle/firebase';
import { parse } from 'yaml';
import type { SuiteReport } from './report.js';
import { checkOperation, type Operation, type Received } from './user-tools/check-operation.js';
import { dereference } from './user-tools/dereference.js';
import { withUser } from './user-tools/with-user.js';

const METHODS = ['get', 'put', 'post', 'delete', 'patch', 'head', 'options'] as const;

export async function run(dataDir: string): Promise<SuiteReport> {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    received.push({ method, url, headers, body: await text(request) });
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const report: SuiteReport = { title: 'OpenAPI imports', counts: {}, shortfalls: [], ok: true };
  const folder = join(dataDir, 'openapi');
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
    /\.(json|ya?ml)$/.test(file),
  );
  try {
    await withUser([host], async (userTools, uid) => {
      for (const file of files) {
        await checkFile(
          join(folder, file),
          { userTools, uid, baseUrl: `http://${host}/base`, received },
          report,
        );
      }
    });
  } finally {
    server.close();
  }
  return { ...report, ok: report.ok && files.length > 0 };
}

interface Rig {
  userTools: UserTools;
  uid: string;
  baseUrl: string;
  received: Received[];
}

async function checkFile(
  file: string,
  { userTools, uid, baseUrl, received }: Rig,
  report: SuiteReport,
): Promise<void> {
  const document = readFileSync(file, 'utf8');
  const { skipped } = await userTools.importOpenApi(uid, 'api', { document, baseUrl });
  await userTools.put(uid, 'api', { kind: 'openapi', baseUrl, approval: false });
  const tools = new Map((await userTools.load(uid)).map((tool) => [tool.name, tool]));
  const operations = operationsOf(document);
  let right = 0;
  for (const [id, operation] of operations) {
    const name = `${basename(file)} ${id}`;
    const skip = skipped.find((each) => each.name === id);
    const tool = tools.get(id);
    try {
      if (tool) {
        received.length = 0;
        await checkOperation(tool, operation, received);
        right++;
      } else if (skip) report.shortfalls.push({ name, reason: `Skipped. ${skip.reason}` });
      else throw new Error('It was neither imported nor skipped.');
    } catch (error) {
      report.shortfalls.push({ name, reason: (error as Error).message });
      report.ok = false;
    }
  }
  report.counts[basename(file)] =
    `${operations.size} operations, ${tools.size} imported, ${right} sent the right request, ${skipped.length} skipped`;
  if (right === 0) report.ok = false;
}

/** Read without the importer, so that its mistakes cannot cancel out. */
function operationsOf(document: string): Map<string, Operation> {
  const api = dereference(parse(document));
  const entries = Object.entries((api as OpenAPIV3.Document).paths).flatMap(([path, item]) =>
    METHODS.flatMap((method) => {
      const found = item?.[method];
      if (!found) return [];
      const parameters = [...(item.parameters ?? []), ...(found.parameters ?? [])];
      const operation = { method: method.toUpperCase(), path, parameters, requestBody: found.requestBody };
      return [
        [
          found.operationId ??
            `${method} ${path.replaceAll('{', 'by ')}`.match(/[\p{L}\p{N}]+/gu)?.join('_') ??
            method,
          operation as Operation,
        ] as const,
      ];
    }),
  );
  return new Map(entries);
}
