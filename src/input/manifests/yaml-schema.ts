// What YAML scalars and tags mean to kubectl: YAML 1.1, except that dates and `1:30` stay strings.
import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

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

const TAG = 'tag:yaml.org,2002:';

function taggedScalar(name: string, type: 'number' | 'boolean' | 'object'): Type {
  const construct = (text: string | null): unknown => resolvePlainScalar(text ?? '');
  return new Type(TAG + name, {
    kind: 'scalar',
    construct,
    resolve: (text: string) => typeof construct(text) === type,
  });
}

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type(`${TAG}merge`, { kind: 'scalar', resolve: (text) => text === '<<' }),
    new Type('?', { kind: 'scalar', construct: resolvePlainScalar }),
  ],
  explicit: [
    taggedScalar('int', 'number'),
    taggedScalar('float', 'number'),
    taggedScalar('bool', 'boolean'),
    taggedScalar('null', 'object'),
    new Type(`${TAG}binary`, {
      kind: 'scalar',
      construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
    }),
    // kubectl ignores every other tag.
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
  ],
});
