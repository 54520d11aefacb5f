// RFC 2047 encoded words, such as =?utf-8?q?D=C3=A1na?=, as Go's mime package reads them.
import { isBase64 } from './base64.js';

const ENCODED_WORD = /^=\?([^?]+)\?([bBqQ])\?([^?]*)\?=$/;
// The u flag folds letter case as Go does.
const KNOWN_CHARSET = /^(?:utf-8|iso-8859-1|us-ascii)$/iu;

function isQuotedPrintable(text: string): boolean {
  return !/[^\t\n\r -~]|=(?![0-9A-Fa-f]{2})/.test(text);
}

/** An unknown charset is the only error that Go reports. It takes a word that does not decode as plain text. */
export function hasUnknownCharset(word: string): boolean {
  const [, charset, encoding, text = ''] = ENCODED_WORD.exec(word) ?? [];
  if (charset === undefined || KNOWN_CHARSET.test(charset)) return false;
  return encoding?.toLowerCase() === 'b' ? isBase64(text) : isQuotedPrintable(text);
}
