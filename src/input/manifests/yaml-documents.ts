// Parses YAML, and JSON as its subset, into the values that kubectl would send.
import { loadAll, YAMLException, type State } from 'js-yaml';
import { describeType, isJsonObject, type JsonObject } from '../../k8s/json.js';
import { KUBECTL_SCHEMA } from './yaml-schema.js';

/** Far deeper than any manifest, and shallow enough for code that recurses, such as JSON.stringify. */
const MAX_DEPTH = 200;
const TOO_DEEP = `values are nested more than ${MAX_DEPTH} levels deep`;
/** For a whole file. A string counts once more for each 16 characters. */
const MAX_ALIASED_VALUES = 1_000_000;

const RENDER_FIRST = '. If this is a {{ template }}, render it first';
// Common causes of a syntax error that the parser's own message does not name.
const HINTS: [RegExp, string][] = [
  [/\0/, '. If this is UTF-16, save it with a BOM, or as UTF-8'],
  [/\u00a0/, '. The line has a non-breaking space'],
  [/^```/, '. Remove the Markdown fence'],
  [/^\s*\/[/*]/, '. Only # starts a comment'],
  [/\{\{/, RENDER_FIRST],
];

/** A fault at a line of a text. The message never quotes a value. The caller adds the file's name. */
export class SourceError extends Error {
  override readonly name: string = 'SourceError';

  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export interface ParsedYaml {
  /** Without the empty ones. Aliases share their anchor's value. */
  readonly documents: readonly { readonly value: unknown; readonly line: number }[];
  /** The line on which each map and list starts. */
  readonly lines: ReadonlyMap<unknown, number>;
}

interface OpenNode {
  line: number;
  isQuoted: boolean;
  hasChildren?: boolean;
  /** Its last child was the key `<<`. */
  isMerging?: boolean;
  /** The merged entries that no later key has replaced. */
  merged?: Map<string, unknown>;
}

/** Follows the parser's events, to note lines, to bound aliases, and to merge as kubectl does. */
class YamlReader implements ParsedYaml {
  readonly documents: { value: unknown; line: number }[] = [];
  readonly lines = new Map<unknown, number>();
  private readonly open: OpenNode[] = [];
  private lastLeafLine = 1;
  /** The last quoted scalar that spanned lines. A fault where it ends suggests that its quote was left open. */
  private longQuote?: { line: number; endLine: number };
  private aliasedValues = 0;

  read(text: string, firstLine: number): void {
    const listener = (event: string, state: State): void =>
      event === 'open' ? this.enter(state, firstLine) : this.leave(state, firstLine);
    // With `json`, the last of a repeated key counts. The library's types lack its two limits.
    const limits = { maxDepth: Infinity, maxTotalMergeKeys: MAX_ALIASED_VALUES };
    try {
      loadAll(text, null, { schema: KUBECTL_SCHEMA, json: true, listener, ...limits });
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const lines = text.replace(/\n$/, '').split('\n');
      const line = Math.min(this.lineOf(error, firstLine), firstLine + lines.length - 1);
      const hintAt = (at: number): string =>
        HINTS.find(([sign]) => sign.test(lines[at - firstLine] ?? ''))?.[1] ?? '';
      // A stray line may parse as the start of a plain scalar, and then the fault shows only further on.
      const place =
        !hintAt(line) && /end of the stream or/.test(error.reason) && hintAt(this.lastLeafLine)
          ? this.lastLeafLine
          : line;
      throw new SourceError(place, `not valid YAML or JSON: ${error.reason.slice(0, 200)}${hintAt(place)}`);
    }
  }

  /** The parser notices an unclosed quote or bracket, or a missing colon, only on some later line. */
  private lineOf({ reason, mark }: YAMLException, firstLine: number): number {
    let line = firstLine + mark.line;
    if (reason.includes('within a')) line = this.open.at(-1)?.line ?? line;
    if (reason.includes('multiline key')) line = this.lastLeafLine;
    return this.longQuote?.endLine === line ? this.longQuote.line : line;
  }

  private enter({ input, position, line }: State, firstLine: number): void {
    // The event may come before the blank lines and comments that precede the node.
    for (; ' \t\n#'.includes(input[position] ?? '.'); position++) {
      if (input[position] === '#') position = input.indexOf('\n', position);
      if (input[position] === '\n') line++;
    }
    const node = { line: firstLine + line, isQuoted: input[position] === '"' || input[position] === "'" };
    // The stack also holds the scalar at the bottom, and may hold the outermost value twice.
    if (this.open.push(node) > MAX_DEPTH + 2) throw new SourceError(node.line, TOO_DEEP);
  }

  private leave(state: State, firstLine: number): void {
    const value: unknown = state.result;
    const node = this.open.pop() as OpenNode;
    const fail = (cause: string): never => {
      throw new SourceError(node.line, cause);
    };
    const endLine = firstLine + state.line;
    if (!node.hasChildren) this.lastLeafLine = node.line;
    if (!node.hasChildren && node.isQuoted && endLine > node.line)
      this.longQuote = { line: node.line, endLine };
    if (typeof value === 'number' && !Number.isFinite(value)) {
      fail('JSON has no infinite number and no NaN; put it in quotes if it is text');
    }
    if (!state.kind && !node.hasChildren) {
      this.chargeAlias(value, 1, fail);
    } else if (typeof value === 'object' && value && !this.lines.has(value)) {
      // That is how the parser writes a key that is a map, as in `{{ .Values.name }}`.
      if ('[object Object]' in value) fail(`a key cannot be an object${RENDER_FIRST}`);
      // The parser lets a map's own keys win. In kubectl, `<<` overrides the keys that come before it.
      for (const [key, merged] of node.merged ?? []) (value as JsonObject)[key] = merged;
      this.lines.set(value, node.line);
    }

    const parent = this.open.at(-1);
    if (!parent) return void (value !== null && this.documents.push({ value, line: node.line }));
    parent.hasChildren = true;
    if (parent.isMerging) {
      const sources = Array.isArray(value) ? value.toReversed() : [value];
      if (!sources.every(isJsonObject)) fail('<< merges only a map, or a list of maps');
      for (const [key, merged] of sources.flatMap(Object.entries))
        (parent.merged ??= new Map()).set(key, merged);
      parent.isMerging = false;
    } else if (state.input[state.position] === ':' || state.input.startsWith(' :', state.position)) {
      if (typeof value === 'object')
        fail(`a key cannot be ${describeType(value)}${value ? RENDER_FIRST : ''}`);
      parent.isMerging = value === '<<' && !node.isQuoted;
      parent.merged?.delete(String(value));
    }
  }

  private chargeAlias(value: unknown, depth: number, fail: (cause: string) => never): void {
    if (value === null && depth === 1) return;
    this.aliasedValues += 1 + (typeof value === 'string' ? value.length >> 4 : 0);
    if (this.aliasedValues > MAX_ALIASED_VALUES) {
      fail(`aliases expand to more than ${MAX_ALIASED_VALUES.toLocaleString('en')} values`);
    }
    if (typeof value !== 'object' || !value) return;
    if (depth === 1 && !this.lines.has(value)) fail('an anchor contains its own alias');
    if (depth + this.open.length > MAX_DEPTH + 2) fail(TOO_DEEP);
    if (!Array.isArray(value)) for (const key in value) this.chargeAlias(key, depth + 1, fail);
    for (const child of Object.values(value)) this.chargeAlias(child, depth + 1, fail);
  }
}

/** kubectl also reads JSON objects that follow one another with no `---`, which is not YAML. */
function* splitJsonObjects(text: string): Generator<string> {
  let [start, depth, isInString] = [0, 0, false];
  const anotherObject = /\s*(?=\{)/y;
  for (const { 0: token, index } of /^\s*\{\s*"/.test(text) ? text.matchAll(/\\.|["{}]/g) : []) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && token === '{') depth++;
    else if (!isInString && token === '}' && --depth === 0) {
      anotherObject.lastIndex = index + 1;
      if (!anotherObject.test(text)) break;
      yield text.slice(start, (start = anotherObject.lastIndex));
    }
  }
  yield text.slice(start);
}

/** Throws a SourceError. */
export function parseYaml(text: string): ParsedYaml {
  const reader = new YamlReader();
  let firstLine = 1;
  for (const part of splitJsonObjects(text)) {
    reader.read(part, firstLine);
    for (let at = part.indexOf('\n'); at >= 0; at = part.indexOf('\n', at + 1)) firstLine++;
  }
  return reader;
}
