import * as z from 'zod';
import type { DocumentAuth } from '../../protocol/user-tools.js';
import { isHeaderValue, isSettableHeader } from '../network/headers.js';
import { choice, fields, flag, listOf, text } from './fields.js';
import { isName, NAME_RULE, tidyName } from './names.js';

export const MAX_AUTHS = 8;

const oneAuth = fields({
  type: choice(['bearer', 'header', 'query', 'basic', 'oauth2', 'connection']),
  secret: z.string().transform(tidyName).refine(isName, `is a secret's name, which ${NAME_RULE}`).optional(),
  name: text(256).optional(),
  prefix: z.string().max(256).refine(isHeaderValue, 'must be one line of plain text').optional(),
  username: text(256).optional(),
  optional: flag.optional(),
}).transform((auth, context): DocumentAuth => {
  const complain = (field: string, message: string): void =>
    context.addIssue({ code: 'custom', path: [field], message });
  const named = auth.type === 'header' || auth.type === 'query';
  if (named && !auth.name) complain('name', `is missing: name the ${auth.type} field that holds the secret`);
  const isConnection = auth.type === 'connection';
  if (!named && !isConnection && auth.name)
    complain('name', 'is only for the types header, query and connection');
  if (!isConnection && !auth.secret) complain('secret', 'is missing');
  if (isConnection && auth.secret) complain('secret', 'is not for the type connection, which takes a name');
  if (isConnection && auth.optional) complain('optional', 'is not for the type connection');
  if (auth.type === 'header' && auth.name && !isSettableHeader(auth.name)) {
    complain('name', 'is not a header that a tool may set');
  }
  if (auth.type !== 'header' && auth.prefix) complain('prefix', 'is only for the type header');
  if (auth.type !== 'basic' && auth.username) complain('username', 'is only for the type basic');
  // The space that ends a scheme such as "Token " is easily lost in a form.
  if (auth.prefix && /^[a-z]+$/i.test(auth.prefix)) auth.prefix += ' ';
  return auth as DocumentAuth;
});

export const authSchema = listOf(oneAuth, MAX_AUTHS).refine(
  (auths) => auths.filter(({ type }) => type === 'connection').length <= 1,
  'may have only one connection',
);
