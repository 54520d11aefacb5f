import {
  Composer,
  isMap,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type CST,
  type ParsedNode,
  type YAMLError,
} from 'yaml';
import { MAX_DEPTH, SourceError, TOO_DEEP, type SourceDocument } from './source-document.js';
import { lenientLexer } from './yaml-lexer.js';
import { YamlValues } from './yaml-value.js';

// Scalars stay text for YamlValues to read. The library's own check for repeated keys is quadratic.
const OPTIONS = { schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, strict: false } as const;

/** A document is held whole while it is parsed, at some hundreds of bytes for each token. */
const MAX_DOCUMENT_TOKENS = 3_000_000;
const TOO_LARGE = 'this YAML document is too large; split it with ---, or give it as JSON';

// What pasting brings along, and the parser's own words do not name.
const HINTS: [RegExp, string][] = [
  [/\u00a0/, '. The line has a non-breaking space'],
  [/^```/, '. Remove the Markdown fence'],
  [/^\s*\/[/*]/, '. Only # starts a comment'],
  [/\{\{/, '. If this is a {{ template }}, render it first'],
];

class InvalidYaml extends SourceError {}

function itemsOf(root: ParsedNode): ParsedNode[] {
  const items: unknown = isMap(root) ? root.get('items', true) : undefined;
  return isSeq<ParsedNode>(items) ? items.items : [];
}

/** The library reports an unclosed quote where the text gives out. Where it opens is more use. */
function startOf({ code, pos: [offset] }: YAMLError, root: ParsedNode | null): number {
  let start = offset;
  if (code !== 'MISSING_CHAR') return start;
  visit(root, {
    Scalar(_key, { type, range }) {
      if (type?.startsWith('QUOTE') && range?.[1] === offset) start = range[0];
    },
  });
  return start;
}

function* tokensOf(
  lexemes: Iterable<string>,
  parser: Parser,
  lineAt: (offset: number) => number,
): Generator<CST.Token> {
  let held = 0;
  for (const lexeme of lexemes) {
    for (const token of parser.next(lexeme)) {
      held = 0;
      yield token;
    }
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw new SourceError(lineAt(parser.offset), TOO_DEEP);
    if (++held > MAX_DOCUMENT_TOKENS) throw new SourceError(lineAt(parser.stack[0]?.offset ?? 0), TOO_LARGE);
  }
  yield* parser.end();
}

function* documentsOf(lexer: Lexer, text: string, firstLine: number): Generator<SourceDocument> {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const lineAt = (offset: number): number => lines.linePos(offset).line + firstLine - 1;
  const lineOf = (node: ParsedNode): number => lineAt(node.range[0]);
  const values = new YamlValues(lineOf);

  const tokens = tokensOf(lexer.lex(text), new Parser(lines.addNewLine), lineAt);
  for (const { errors, contents } of new Composer(OPTIONS).compose(tokens, true, text.length)) {
    const [error] = errors;
    if (error) {
      const line = lineAt(Math.min(startOf(error, contents), text.length - 1));
      const source = text.slice(lines.lineStarts[line - firstLine], lines.lineStarts[line - firstLine + 1]);
      const hint = HINTS.find(([sign]) => sign.test(source))?.[1] ?? '';
      throw new InvalidYaml(line, `not valid YAML or JSON: ${error.message.slice(0, 200)}${hint}`);
    }
    if (!contents) continue;
    const value = values.ofDocument(contents);
    yield { value, line: lineOf(contents), itemLines: itemsOf(contents).map(lineOf) };
  }
}

/** Throws a SourceError. `firstLine` is the number of the text's first line. */
export function yamlDocuments(text: string, firstLine: number): SourceDocument[] {
  let strictError: InvalidYaml | undefined;
  for (const lexer of [new Lexer(), lenientLexer()]) {
    try {
      return [...documentsOf(lexer, text, firstLine)];
    } catch (error) {
      if (!(error instanceof InvalidYaml)) throw error;
      // The strict reading finds an unclosed quote or bracket where it is, and not at the end of the file.
      strictError ??= error;
    }
  }
  throw strictError as InvalidYaml;
}
