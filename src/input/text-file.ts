import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Decodes UTF-8, or UTF-16 with a BOM, and ends every line in LF. Invalid bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  // It goes in slices, since one `replace` over millions of line ends would hold dozens of bytes for each.
  return legacyHookDecode(bytes).replace(/.{1,16384}\n?/gs, (slice) => slice.split(/\r\n?/).join('\n'));
}
