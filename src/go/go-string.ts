import { GO_PRINTABLE, GO_UNPRINTABLE } from './unicode-13.js';

const NON_ASCII = /[\u0080-\uffff]/;
const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;
const LONE_SURROGATE = /\p{Cs}/gu;
const ESCAPED = new RegExp(`["\\\\]|${GO_UNPRINTABLE}`, 'gu');
const CASED = new RegExp(`(?=\\p{Changes_When_Lowercased})${GO_PRINTABLE}`, 'gu');

// A denial is cut shorter than this anyway, and escaping megabytes would take seconds.
const MAX_QUOTED_LENGTH = 20_000;

const SHORT_ESCAPES: Record<string, string> = {
  '"': '\\"',
  '\\': '\\\\',
  '\x07': '\\a',
  '\b': '\\b',
  '\f': '\\f',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\v': '\\v',
};

function numericEscape(char: string): string {
  const code = char.codePointAt(0) ?? 0;
  const hex = code.toString(16);
  if (code < 0x20) return `\\x${hex.padStart(2, '0')}`;
  return code < 0x10000 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}

/** As Go 1.16's `%q`, except that a huge text is cut. Half a surrogate pair becomes U+FFFD, as in Go's JSON. */
export function quote(text: string): string {
  if (text.length > MAX_QUOTED_LENGTH) return `${quote(text.slice(0, MAX_QUOTED_LENGTH))}...`;
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  const wellFormed = text.replace(LONE_SURROGATE, '\ufffd');
  return `"${wellFormed.replace(ESCAPED, (char) => SHORT_ESCAPES[char] ?? numericEscape(char))}"`;
}

/** As Go 1.16's `strings.ToLower`: each code point maps to one code point, regardless of its context. */
export function simpleLowerCase(text: string): string {
  if (!NON_ASCII.test(text)) return text.toLowerCase();
  // U+0130 is the only capital that JavaScript lowers to two code points.
  return text.replace(CASED, (char) => (char === '\u0130' ? 'i' : char.toLowerCase()));
}

/** The text with one character for each UTF-8 byte. `<` orders such strings as Go orders the texts. */
export function utf8Bytes(text: string): string {
  return NON_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

/** As Go's `sort.Strings`, which compares UTF-8 bytes where JavaScript compares UTF-16 units. */
export function sortedByBytes<T>(items: Iterable<T>, textOf: (item: T) => string = String): T[] {
  return Array.from(items, (item) => ({ item, key: utf8Bytes(textOf(item)) }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ item }) => item);
}
