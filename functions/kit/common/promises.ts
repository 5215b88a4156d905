/** A promise with the means to resolve it. */
export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T>(): Deferred<T> {
  let resolve: Deferred<T>['resolve'] = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Stops the code that awaits it for good. A new promise each time, so that such code can be collected. */
export function never(): Promise<never> {
  return new Promise(() => {});
}
