// What the checkers of PromQL, regular expressions and templates share: a cursor, and errors with a place.
import { quote } from '../../go/go-string.js';
import { truncate } from '../../output/text.js';

/** The checkers keep their own stacks, so this bounds memory. It is far beyond any rule that a person writes. */
export const MAX_NESTING = 100_000;

export class SyntaxFault extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

/** A piece of the user's text, short enough for a message. */
export const excerpt = (text: string): string => quote(truncate(text, 60));

export class Scanner {
  offset = 0;

  constructor(readonly text: string) {}

  get atEnd(): boolean {
    return this.offset >= this.text.length;
  }

  /** The next character, whole even if it takes two UTF-16 units. Empty at the end. */
  get character(): string {
    const code = this.text.codePointAt(this.offset);
    return code === undefined ? '' : String.fromCodePoint(code);
  }

  sees(prefix: string): boolean {
    return this.text.startsWith(prefix, this.offset);
  }

  take(prefix: string): boolean {
    if (!this.sees(prefix)) return false;
    this.offset += prefix.length;
    return true;
  }

  /** Takes what a sticky pattern matches here. Empty if it does not match. */
  match(pattern: RegExp): string {
    const start = (pattern.lastIndex = this.offset);
    if (pattern.test(this.text)) this.offset = pattern.lastIndex;
    return this.text.slice(start, this.offset);
  }

  /** Takes a string in `"`, `'` or backquotes, and gives what is between the quotes, still escaped. */
  quoted(): string {
    const { text } = this;
    const start = this.offset;
    const mark = text[start];
    let at = start + 1;
    if (mark === '`') at = text.indexOf(mark, at);
    else while (at < text.length && text[at] !== mark && text[at] !== '\n') at += text[at] === '\\' ? 2 : 1;
    if (text[at] !== mark) this.fail(`the string has no closing ${mark}`, start);
    this.offset = at + 1;
    return text.slice(start + 1, at);
  }

  fail(message: string, offset = this.offset): never {
    throw new SyntaxFault(offset, message);
  }
}

function placeOf(text: string, offset: number): string {
  let [line, column] = [1, 1];
  for (const character of text.slice(0, offset)) {
    if (character === '\n') [line, column] = [line + 1, 1];
    else column++;
  }
  return `${line}:${column}`;
}

/** Runs a checker, and gives its error as `line:column: cause`. */
export function faultIn(text: string, check: (scanner: Scanner) => void): string | undefined {
  try {
    // Go reads half a surrogate pair in JSON as U+FFFD.
    check(new Scanner(text.replace(/\p{Cs}/gu, '\ufffd')));
    return undefined;
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    return `${placeOf(text, error.offset)}: ${error.message}`;
  }
}
