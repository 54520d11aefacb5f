import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Decodes UTF-8, or UTF-16 with a BOM, and ends every line in LF. Invalid bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  // Two literal patterns take far less memory than /\r\n?/ on a file with millions of lines.
  return legacyHookDecode(bytes).replace(/\r\n/g, '\n').replace(/\r/g, '\n');
}
