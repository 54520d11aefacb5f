// Checks a label's or an annotation's value as Go 1.19's text/template parses it, with the functions and
// variables that Prometheus adds. Nothing is run, so argument counts, types and field names are not checked.
import { utf8Bytes } from '../../../go/go-string.js';
import { excerpt, faultIn, MAX_NESTING, type Scanner } from '../scanner.js';
import { readPipeline, Variables } from './pipeline.js';
import { ActionTokens, CLOSE, type ActionToken } from './tokens.js';

const PREDEFINED = ['$', '$labels', '$externalLabels', '$externalURL', '$value'];
const TRIM_MARKER = /-[ \t\r\n]/y;
const NOT_BLANK = /\P{White_Space}/u;

/** The value itself, or the body of a `define` or `block`. Each has its own variables and loops. */
interface Definition {
  readonly variables: Variables;
  /** How many `range` bodies are open. */
  loops: number;
  isBlank: boolean;
}

/** An action that waits for its `end`. */
interface OpenBlock {
  readonly keyword: ActionToken;
  /** The definition to go on with after the `end`, and how many variables it had before this block. */
  readonly outer: Definition;
  readonly variableCount: number;
  /** For `define` and `block`. */
  readonly name?: ActionToken;
  inElse: boolean;
}

class TemplateChecker {
  private definition: Definition = { variables: new Variables(PREDEFINED), loops: 0, isBlank: false };
  private readonly blocks: OpenBlock[] = [];
  private readonly definedNames = new Set<string | undefined>();

  constructor(
    private readonly source: Scanner,
    private readonly ownName: string,
  ) {}

  check(): void {
    const { source } = this;
    for (let start; (start = source.text.indexOf('{{', source.offset)) >= 0;) {
      this.definition.isBlank &&= !NOT_BLANK.test(source.text.slice(source.offset, start));
      source.offset = start + 2;
      source.match(TRIM_MARKER);
      if (source.take('/*')) this.comment(start);
      else this.action(new ActionTokens(source, start));
    }
    const keyword = this.blocks.at(-1)?.keyword;
    if (keyword) source.fail(`this "${keyword.text}" has no {{ end }}`, keyword.offset);
  }

  private comment(start: number): void {
    const { source } = this;
    const end = source.text.indexOf('*/', source.offset);
    if (end < 0) source.fail('unclosed comment', start);
    source.offset = end + 2;
    if (!source.match(CLOSE)) source.fail('"}}" must come straight after the comment');
  }

  private action(tokens: ActionTokens): void {
    const { definition } = this;
    const keyword = tokens.current;
    if (tokens.take('end')) return this.end(tokens, keyword);
    definition.isBlank = false;
    if (tokens.take('else')) return this.else(tokens, keyword);
    if (tokens.take('if') || tokens.take('with') || tokens.take('range')) {
      const isRange = keyword.text === 'range';
      this.open(tokens, keyword);
      readPipeline(tokens, definition.variables, isRange);
      if (isRange) definition.loops++;
    } else if (tokens.take('break') || tokens.take('continue')) {
      tokens.expectClose();
      if (!definition.loops) tokens.fail(`"${keyword.text}" is outside the body of a "range"`, keyword);
    } else if (tokens.take('template') || tokens.take('block') || tokens.take('define')) {
      this.namedTemplate(tokens, keyword);
    } else {
      readPipeline(tokens, definition.variables);
    }
  }

  private open(tokens: ActionTokens, keyword: ActionToken, name?: ActionToken): void {
    const outer = this.definition;
    const block = { keyword, outer, variableCount: outer.variables.count, name, inElse: false };
    if (this.blocks.push(block) <= MAX_NESTING) return;
    tokens.fail(`the template is over the limit of ${MAX_NESTING} nested levels`, keyword);
  }

  private namedTemplate(tokens: ActionTokens, keyword: ActionToken): void {
    const name = tokens.current;
    if (name.kind !== 'string') tokens.unexpected('a name in quotes');
    tokens.next();
    if (keyword.text === 'define') {
      if (this.blocks.length) tokens.fail('"define" is valid only at the top level', keyword);
      tokens.expectClose();
    } else if (keyword.text === 'block' || tokens.current.kind !== 'close') {
      readPipeline(tokens, this.definition.variables);
    }
    if (keyword.text === 'template') return;
    this.open(tokens, keyword, name);
    this.definition = { variables: new Variables(['$']), loops: 0, isBlank: true };
  }

  private else(tokens: ActionTokens, keyword: ActionToken): void {
    const block = this.blocks.at(-1);
    if (!block || block.name || block.inElse) tokens.fail('unexpected {{ else }}', keyword);
    // An `else if` shares the `end` of its `if`, so it needs no block of its own.
    if (block.keyword.text === 'if' && tokens.take('if'))
      return readPipeline(tokens, this.definition.variables);
    tokens.expectClose();
    block.inElse = true;
    if (block.keyword.text === 'range') this.definition.loops--;
  }

  private end(tokens: ActionTokens, keyword: ActionToken): void {
    tokens.expectClose();
    const block = this.blocks.pop();
    if (!block) tokens.fail('unexpected {{ end }}', keyword);
    const { name, outer } = block;
    if (name && !this.definition.isBlank) {
      if (name.bytes === this.ownName || this.definedNames.has(name.bytes)) {
        tokens.fail(`multiple definition of template ${excerpt(name.text.slice(1, -1))}`, name);
      }
      this.definedNames.add(name.bytes);
    }
    if (block.keyword.text === 'range' && !block.inElse) outer.loops--;
    outer.variables.keepFirst(block.variableCount);
    this.definition = outer;
  }
}

/** Gives a function that finds the first error in a template, with its line and column. `name` is the template's own. */
export function templateChecker(name: string): (template: string) => string | undefined {
  const ownName = utf8Bytes(name);
  return (template) =>
    template.includes('{{')
      ? faultIn(template, (source) => new TemplateChecker(source, ownName).check())
      : undefined;
}
