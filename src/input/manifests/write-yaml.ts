import { Document, Scalar, visit } from 'yaml';
import { printable } from '../../output/terminal.js';
import { resolvePlainScalar } from './yaml-scalar.js';

const hasUnprintable = (text: string): boolean => text.split('\n').some((line) => printable(line) !== line);

/** One document, which kubectl reads back as the same value. */
export function writeYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_key, node) {
      const text = node.value;
      if (typeof text !== 'string') return;
      const needsQuotes = text === '<<' || /^\s/.test(text) || hasUnprintable(text);
      if (needsQuotes || resolvePlainScalar(text) !== text) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  // What is left to escape stands within double quotes, where \u is YAML's own escape.
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).split('\n').map(printable).join('\n');
}
