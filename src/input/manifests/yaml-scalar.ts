// What an unquoted YAML scalar means to kubectl: YAML 1.1, but with dates and `1:30` left as strings.

const spellings = (word: string): string[] => [
  word,
  word.charAt(0).toUpperCase() + word.slice(1),
  word.toUpperCase(),
];
const meaning = (value: unknown, words: string[]): [string, unknown][] =>
  words.flatMap(spellings).map((word) => [word, value]);

const WORDS = new Map([
  ...meaning(true, ['y', 'yes', 'true', 'on']),
  ...meaning(false, ['n', 'no', 'false', 'off']),
  ...meaning(null, ['', '~', 'null']),
  ...meaning(NaN, ['.nan', '.NaN']),
  ...meaning(Infinity, ['.inf', '.Inf', '+.inf', '+.Inf']),
  ...meaning(-Infinity, ['-.inf', '-.Inf']),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|[1-9]\d*|0)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const STRAY_UNDERSCORE = /(?<!\d)_|_(?!\d)/;

function integerOf(text: string): number | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const size = Number(digits.replace(/^0(?=\d)/, '0o'));
  if (size > (sign ? 2 ** 63 : 2 ** 64)) return undefined;
  return sign === '-' ? 0 - size : size;
}

function floatOf(text: string): number | undefined {
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

export function resolvePlainScalar(text: string): unknown {
  if (WORDS.has(text)) return WORDS.get(text);
  if (!/^[-+.\d]/.test(text) || (text.startsWith('.') && STRAY_UNDERSCORE.test(text))) return text;
  const digits = text.replaceAll('_', '');
  return integerOf(digits) ?? floatOf(digits) ?? text;
}
