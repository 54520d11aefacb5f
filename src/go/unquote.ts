import { utf8Bytes } from './go-string.js';

export interface BadEscape {
  /** Where its backslash is. */
  readonly at: number;
  readonly sequence: string;
}

const ESCAPE = /\\(?:([0-3][0-7]{2})|x([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.))?/gsu;
const SHORT_ESCAPES = new Map(
  Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', '\\': '\\' }),
);

function bytesOf(
  [, octal, hex, short, long, letter = '']: RegExpMatchArray,
  mark: string,
): string | undefined {
  if (octal) return String.fromCharCode(parseInt(octal, 8));
  if (hex) return String.fromCharCode(parseInt(hex, 16));
  if (!short && !long) return letter === mark ? mark : SHORT_ESCAPES.get(letter);
  const code = parseInt(short ?? long ?? '', 16);
  return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)
    ? undefined
    : utf8Bytes(String.fromCodePoint(code));
}

/**
 * The value of a Go string literal, given the text between its quotes and the quotation mark. The result has
 * one character for each byte, because `\xff` makes a string that is not UTF-8.
 */
export function unescapeBytes(text: string, mark: string): string | BadEscape {
  if (mark === '`' || !text.includes('\\')) return utf8Bytes(text);
  const bytes = Buffer.allocUnsafe(Buffer.byteLength(text));
  let [length, done] = [0, 0];
  for (const escape of text.matchAll(ESCAPE)) {
    const value = bytesOf(escape, mark);
    if (value === undefined) return { at: escape.index, sequence: escape[0] };
    length += bytes.write(text.slice(done, escape.index), length);
    length += bytes.write(value, length, 'latin1');
    done = escape.index + escape[0].length;
  }
  length += bytes.write(text.slice(done), length);
  return bytes.toString('latin1', 0, length);
}
