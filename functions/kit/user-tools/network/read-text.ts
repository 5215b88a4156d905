import type { Incoming } from './send.js';

/** The body, decoded by the charset that its type declares, and otherwise as UTF-8. */
export async function readText(incoming: Incoming, options?: { fatal: boolean }): Promise<string> {
  const decoder = decoderFor(incoming.headers['content-type'], options);
  let text = '';
  for await (const chunk of incoming.body) text += decoder.decode(chunk, { stream: true });
  return text + decoder.decode();
}

function decoderFor(contentType = '', options?: { fatal: boolean }): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(/;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType)?.[1], options);
  } catch {
    // A name that no standard knows, such as "binary", declares nothing.
    return new TextDecoder('utf-8', options);
  }
}
