const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t\x20-\x7e\xa0-\xff]*$/;
/** These frame or route a request, so they would let one request pass for another. */
const RESERVED =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer|proxy-.*)$/i;

export function isHeaderName(name: string): boolean {
  return NAME.test(name);
}

export function isSettableHeader(name: string): boolean {
  return isHeaderName(name) && !RESERVED.test(name);
}

export function isHeaderValue(value: string): boolean {
  return VALUE.test(value);
}
