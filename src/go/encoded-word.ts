// RFC 2047 encoded words, such as =?utf-8?q?D=C3=A1na?=, as Go's mime package reads them.
const ENCODED_WORD = /^=\?([^?]+)\?([bBqQ])\?([^?]*)\?=$/;
// The u flag folds letter case as Go does.
const KNOWN_CHARSET = /^(?:utf-8|iso-8859-1|us-ascii)$/iu;

function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}

function isQuotedPrintable(text: string): boolean {
  return !/[^\t\n\r -~]|=(?![0-9A-Fa-f]{2})/.test(text);
}

/** The one way for a word to be an error. One that does not decode is taken for plain text. */
export function hasUnknownCharset(word: string): boolean {
  const [, charset, encoding, text = ''] = ENCODED_WORD.exec(word) ?? [];
  if (charset === undefined || KNOWN_CHARSET.test(charset)) return false;
  return encoding?.toLowerCase() === 'b' ? isBase64(text) : isQuotedPrintable(text);
}
