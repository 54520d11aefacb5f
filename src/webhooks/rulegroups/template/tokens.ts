import { isNumberLiteral } from '../../../go/number-literal.js';
import { GO_UNPRINTABLE } from '../../../go/unicode-13.js';
import { unescapeBytes } from '../../../go/unquote.js';
import { excerpt, type Scanner } from '../scanner.js';

export interface ActionToken {
  /** A `literal` is a number, a character, `true`, `false`, `nil` or a lone dot. `close` ends the action. */
  readonly kind: 'name' | 'variable' | 'field' | 'literal' | 'string' | 'symbol' | 'close';
  readonly text: string;
  readonly offset: number;
  readonly followsSpace: boolean;
  /** A string's value, with one character for each byte. */
  readonly bytes?: string;
}

export const CLOSE = /(?:[ \t\r\n]-)?\}\}/y;
const SPACE = /[ \t\r\n]*/y;
const SYMBOL = /:=|[=|(),]/y;
// What may be a number. Go's lexer is as lax, and leaves the verdict to the parser of literals.
const NUMERAL = String.raw`(?:0[xX][\da-fA-F_]*(?:\.[\da-fA-F_]*)?(?:[pP][+-]?[\d_]*)?|[\d_]*(?:\.[\d_]*)?(?:[eE][+-]?[\d_]*)?)\w*`;
const NUMBER = new RegExp(String.raw`(?=[-+\d]|\.\d)[-+]?${NUMERAL}(?:[-+]${NUMERAL})?`, 'y');
const WORD = /[$.]?[\p{L}\p{Nd}_]*/uy;
const AFTER_WORD = /[ \t\r\n.,|:()]|\}\}|$/y;
// Node's letters are those of a newer Unicode than Go's.
const UNKNOWN_TO_GO = new RegExp(GO_UNPRINTABLE, 'u');
const CONSTANTS = ['true', 'false', 'nil', '.'];
const ONE_CHARACTER = /^(?:[^\\]|\\(?:[0-7]{3}|x..|u.{4}|U.{8}|.))$/su;

/** The tokens between `{{` and `}}`. It never reads past the `}}`. */
export class ActionTokens {
  current: ActionToken;

  constructor(
    private readonly source: Scanner,
    private readonly start: number,
  ) {
    this.current = this.read();
  }

  next(): ActionToken {
    const token = this.current;
    if (token.kind !== 'close') this.current = this.read();
    return token;
  }

  /** Whether the current token is this name or symbol. */
  sees(text: string): boolean {
    return this.current.text === text;
  }

  take(text: string): boolean {
    return this.sees(text) && Boolean(this.next());
  }

  expectClose(): void {
    if (this.current.kind !== 'close') this.unexpected('"}}"');
  }

  unexpected(expected: string): never {
    this.fail(`unexpected ${excerpt(this.current.text)}, expected ${expected}`);
  }

  fail(message: string, { offset } = this.current): never {
    this.source.fail(message, offset);
  }

  private read(): ActionToken {
    const source: Scanner = this.source;
    const followsSpace = source.match(SPACE) !== '';
    const { offset, character } = source;
    const token = (kind: ActionToken['kind'], bytes?: string): ActionToken => {
      return { kind, text: source.text.slice(offset, source.offset), offset, followsSpace, bytes };
    };
    if (source.take('}}') || (followsSpace && source.take('-}}'))) return token('close');
    if (!character) source.fail('unclosed action: there is no "}}" for this "{{"', this.start);
    if (source.match(SYMBOL)) return token('symbol');
    if ('"\'`'.includes(character)) return token(character === "'" ? 'literal' : 'string', this.quoted());

    const number = source.match(NUMBER);
    if (number && !isNumberLiteral(number))
      source.fail(`bad or too large number: ${excerpt(number)}`, offset);
    if (number) return token('literal');

    const word = source.match(WORD);
    AFTER_WORD.lastIndex = source.offset;
    if (!word || !AFTER_WORD.test(source.text))
      source.fail(`unexpected character ${excerpt(source.character)}`);
    if (UNKNOWN_TO_GO.test(word)) source.fail(`unexpected character in ${excerpt(word)}`, offset);
    if (CONSTANTS.includes(word)) return token('literal');
    return token(character === '$' ? 'variable' : character === '.' ? 'field' : 'name');
  }

  private quoted(): string {
    const source: Scanner = this.source;
    const { offset, character: mark } = source;
    const text = source.quoted();
    // Go drops the carriage returns of a raw string.
    const bytes = unescapeBytes(mark === '`' ? text.replaceAll('\r', '') : text, mark);
    if (typeof bytes !== 'string')
      source.fail(`invalid escape sequence ${bytes.sequence}`, offset + 1 + bytes.at);
    if (mark === "'" && !ONE_CHARACTER.test(text)) {
      source.fail('single quotes hold exactly one character; use double quotes for a string', offset);
    }
    return bytes;
  }
}
