import { Composer, isMap, isSeq, LineCounter, Parser, type ParsedNode, type YAMLError } from 'yaml';
import { SourceError, TOO_DEEP, type SourceDocument } from './source-document.js';
import { YamlValues } from './yaml-value.js';

// Scalars stay text for YamlValues to read. The library's own check for repeated keys is quadratic.
const OPTIONS = { schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, strict: false } as const;

function causeOf({ code, message }: YAMLError): string {
  return code === 'RESOURCE_EXHAUSTION' ? TOO_DEEP : `not valid YAML or JSON: ${message.slice(0, 200)}`;
}

function itemsOf(root: ParsedNode): ParsedNode[] {
  const items: unknown = isMap(root) ? root.get('items', true) : undefined;
  return isSeq<ParsedNode>(items) ? items.items : [];
}

/** Throws a SourceError. `firstLine` is the number of the text's first line. */
export function* yamlDocuments(text: string, firstLine = 1): Generator<SourceDocument> {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line + firstLine - 1;
  const lineOf = (node: ParsedNode): number => lineAt(node.range[0]);
  const values = new YamlValues(lineOf);

  const tokens = new Parser(lines.addNewLine).parse(text);
  for (const { errors, contents } of new Composer(OPTIONS).compose(tokens, true, text.length)) {
    const [error] = errors;
    if (error) throw new SourceError(lineAt(Math.min(error.pos[0], text.length - 1)), causeOf(error));
    if (!contents) continue;
    const value = values.ofDocument(contents);
    yield { value, line: lineOf(contents), itemLines: itemsOf(contents).map(lineOf) };
  }
}
