import type { CallableFunction, CallableOptions } from 'firebase-functions/https';
import { handleRequest } from '../../user-tools/handle-request.js';
import type { UserTools } from '../../user-tools/user-tools.js';
import { onSignedInCall } from '../callable.js';

type UserToolsCallable = CallableFunction<unknown, Promise<unknown>>;

/**
 * A callable through which signed-in users manage their own tools and secrets.
 *
 * @example
 * export const myTools = onCallUserTools(userTools, { secrets: ['REKINDLE_SECRET_KEY'] });
 */
export function onCallUserTools(userTools: UserTools, options?: CallableOptions): UserToolsCallable;
/** With the options first, as `onCall` takes them. */
export function onCallUserTools(options: CallableOptions, userTools: UserTools): UserToolsCallable;
export function onCallUserTools(
  first: UserTools | CallableOptions,
  second: UserTools | CallableOptions = {},
): UserToolsCallable {
  const [userTools, options] = ('load' in first ? [first, second] : [second, first]) as [
    UserTools,
    CallableOptions,
  ];
  const callable = onSignedInCall(options, (data, { auth }) => handleRequest(userTools, auth.uid, data));
  return Object.assign(callable, { [Symbol.for('rekindle.userTools')]: userTools });
}
