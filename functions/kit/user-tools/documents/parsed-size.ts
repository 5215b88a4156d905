import { measureJson, type Size } from '../../common/allowance.js';
import { isJsonText } from './fields.js';

/** The size that stored fields will have once the JSON text among them is parsed. Bytes are approximate. */
export function parsedSize(value: unknown, size: Size = { bytes: 0, entries: 0 }): Size {
  if (typeof value === 'string') size.bytes += value.length;
  if (isJsonText(value)) size.entries += measureJson(value).entries;
  else if (isContainer(value)) {
    for (const [key, field] of Object.entries(value)) {
      size.bytes += key.length;
      size.entries++;
      parsedSize(field, size);
    }
  }
  return size;
}

/** Not a set's compressed bytes, nor one of Firestore's classes: a reference holds the whole client. */
function isContainer(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}
