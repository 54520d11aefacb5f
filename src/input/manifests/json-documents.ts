import { MAX_DEPTH, SourceError, TOO_DEEP, type SourceDocument } from './source-document.js';
import { yamlDocuments } from './yaml-documents.js';

interface Extent {
  readonly end: number;
  readonly endLine: number;
  readonly itemLines: number[];
}

function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** Where the object that opens at `start` ends, going by its brackets alone. */
function measure(text: string, start: number, startLine: number): Extent {
  const itemLines: number[] = [];
  let [at, line, depth, inItems] = [start, startLine, 0, false];
  do {
    const char = text[at];
    if (char === '"') {
      if (depth === 1) inItems = text.startsWith('"items"', at);
      at = closingQuote(text, at);
    } else if (char === '{' || char === '[') {
      if (depth === 2 && inItems) itemLines.push(line);
      if (++depth > MAX_DEPTH) throw new SourceError(line, TOO_DEEP);
    } else if (char === '}' || char === ']') depth--;
    else if (char === '\n') line++;
  } while (++at < text.length && depth > 0);
  return { end: at, endLine: line, itemLines };
}

function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON objects, one after another. From the first thing that is not one, the text is read as YAML. */
export function* jsonOrYamlDocuments(text: string): Generator<SourceDocument> {
  const blanks = /[ \t\n]*/y;
  let [at, line] = [0, 1];
  for (;;) {
    blanks.lastIndex = at;
    const gap = blanks.exec(text)?.[0] ?? '';
    const [start, startLine] = [at + gap.length, line + gap.split('\n').length - 1];
    if (text[start] !== '{') break;
    const { end, endLine, itemLines } = measure(text, start, startLine);
    const value = parseOrUndefined(text.slice(start, end));
    if (value === undefined) break;
    yield { value, line: startLine, itemLines };
    [at, line] = [end, endLine];
  }
  yield* yamlDocuments(text.slice(at), line);
}
