import { unescapeBytes } from '../../../go/unquote.js';
import { parsePrometheusDuration } from '../duration.js';
import { excerpt, type Scanner } from '../scanner.js';

export interface PromqlToken {
  readonly kind: 'word' | 'number' | 'duration' | 'string' | 'symbol' | 'end';
  readonly text: string;
  /** What the grammar compares: a symbol, or a word in lower case. Empty for the other kinds. */
  readonly key: string;
  readonly offset: number;
  /** A string's value, with one character for each byte. */
  readonly bytes?: string;
}

const SPACE = /[ \t\r\n]*/y;
const COMMENT = /#[^\r\n]*/y;
const WORD = /[a-zA-Z_:][\w:]*/y;
const LABEL_NAME = /[a-zA-Z_]\w*/y;
const SYMBOL = /[=!<>]=|[-+*/%^<>=,@(){}[\]]/y;
const SYMBOL_IN_BRACES = /[=!]~|!=|[=,}]/y;
// Prometheus takes a letter inside brackets for the colon of a subquery.
const COLON = /[:a-zA-Z_]/y;
// A number, and any letters and digits that follow it: these make it a duration, or an error.
const NUMERIC = /0[xX][\da-fA-F]*(?:\.[\da-fA-F]*)?\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d*)?\w*/y;
const DECIMAL = /^(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const INT64_LIMIT = 2n ** 63n;

/** As Go reads it: an integer in any base if it fits 64 bits, or else a decimal. NaN if it is neither. */
export function numberValue(text: string): number {
  const [, hex, octal] = /^0(?:[xX](?=.)0*([\da-fA-F]{0,16})|0{0,64}([0-7]{1,21}))$/.exec(text) ?? [];
  const integer = hex === undefined ? octal && BigInt(`0o${octal}`) : BigInt(`0x0${hex}`);
  if (typeof integer === 'bigint' && integer < INT64_LIMIT) return Number(integer);
  return DECIMAL.test(text) ? Number(text) : NaN;
}

/** The tokens of an expression, read one ahead. What counts as a token differs inside braces and brackets. */
export class PromqlTokens {
  current: PromqlToken;
  private inside: '{' | '[' | undefined;

  constructor(private readonly source: Scanner) {
    this.current = this.read();
  }

  next(): PromqlToken {
    const token = this.current;
    this.current = this.read();
    return token;
  }

  sees(...keys: string[]): boolean {
    return keys.includes(this.current.key);
  }

  take(key: string): boolean {
    return this.current.key === key && Boolean(this.next());
  }

  expect(key: string, expected = `"${key}"`): void {
    if (!this.take(key)) this.unexpected(expected);
  }

  expectKind(kind: PromqlToken['kind'], expected: string): PromqlToken {
    return this.current.kind === kind ? this.next() : this.unexpected(expected);
  }

  unexpected(expected: string): never {
    const { kind, text } = this.current;
    const found =
      kind === 'end' ? 'end of input' : kind === 'symbol' ? excerpt(text) : `${kind} ${excerpt(text)}`;
    this.fail(`unexpected ${found}, expected ${expected}`, this.current);
  }

  fail(message: string, { offset }: { offset: number }): never {
    this.source.fail(message, offset);
  }

  private read(): PromqlToken {
    const source: Scanner = this.source;
    source.match(SPACE);
    while (source.sees('#')) {
      if (this.current?.key === '[') source.fail('a comment cannot come straight after "["');
      source.match(COMMENT);
      source.match(SPACE);
    }
    const { offset } = source;
    if (source.atEnd) return { kind: 'end', text: '', key: '', offset };

    let text = source.match(this.inside === '{' ? SYMBOL_IN_BRACES : SYMBOL);
    if (text) {
      if (text === '{' || text === '[') this.inside = text;
      else if (text === '}' || text === ']') this.inside = undefined;
      return { kind: 'symbol', text, key: text, offset };
    }
    if (this.inside === '[' && (text = source.match(COLON)))
      return { kind: 'symbol', text, key: ':', offset };
    if ((text = source.match(this.inside === '{' ? LABEL_NAME : WORD))) {
      const key = text.toLowerCase();
      const isNumber = !this.inside && (key === 'inf' || key === 'nan');
      return isNumber ? { kind: 'number', text, key: '', offset } : { kind: 'word', text, key, offset };
    }
    if ((text = source.match(NUMERIC)))
      return { kind: this.numericKind(text, offset), text, key: '', offset };
    if (/["'`]/.test(source.character)) return this.string();
    source.fail(`unexpected character ${excerpt(source.character)}`);
  }

  private numericKind(text: string, offset: number): 'number' | 'duration' {
    if (Number.isFinite(numberValue(text))) return 'number';
    const duration = parsePrometheusDuration(text);
    if (duration === 0) this.source.fail('a duration must be greater than 0', offset);
    if (!duration) this.source.fail(`bad or too large number or duration: ${excerpt(text)}`, offset);
    return 'duration';
  }

  private string(): PromqlToken {
    const source: Scanner = this.source;
    const { offset, character: mark } = source;
    const text = source.quoted();
    if (text.includes('\ufffd')) source.fail('the string holds U+FFFD, the mark of invalid UTF-8', offset);
    const bytes = unescapeBytes(text, mark);
    if (typeof bytes !== 'string') {
      source.fail(
        `invalid escape sequence ${bytes.sequence}; write \\\\ for a backslash`,
        offset + 1 + bytes.at,
      );
    }
    return { kind: 'string', text, key: '', offset, bytes };
  }
}
