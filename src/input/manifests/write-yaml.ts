import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import { printable } from '../../output/text.js';
import { resolvePlainScalar } from './yaml-schema.js';

const hasUnprintable = (text: string): boolean => text.split('\n').some((line) => printable(line) !== line);

// The writer quotes each string that an implicit type would read as something else.
const needsQuotes = (text: string): boolean => resolvePlainScalar(text) !== text || hasUnprintable(text);
const SCHEMA = DEFAULT_SCHEMA.extend({ implicit: [new Type('?', { kind: 'scalar', resolve: needsQuotes })] });

/** Writes one document, which kubectl reads back as the same value. */
export function writeYaml(value: unknown): string {
  // A block scalar can hold no escape, and parsers disagree about one that starts with white space.
  let forceQuotes = false;
  const json = JSON.stringify(value, (_key, each: unknown) => {
    if (typeof each === 'string' && each.includes('\n'))
      forceQuotes ||= /^\s/.test(each) || hasUnprintable(each);
    return each;
  });
  const text = dump(JSON.parse(json), {
    schema: SCHEMA,
    lineWidth: -1,
    noRefs: true,
    quotingType: '"',
    forceQuotes,
  });
  // What is left to escape stands within double quotes, where \u is YAML's own escape.
  return text.split('\n').map(printable).join('\n');
}
