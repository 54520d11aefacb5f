// The parts of PromQL that hold no expression: label matchers, label lists, ranges, `offset` and `@`.
import { isUtf8 } from 'node:buffer';
import type { RegexChecker } from '../regex/checker.js';
import type { ValueType } from './functions.js';
import { numberValue, type PromqlToken, type PromqlTokens } from './tokens.js';

/** All that the checks need to know of an expression that has been read. */
export interface Operand {
  readonly type: ValueType;
  /** Set for the forms that take `offset` and `@`. */
  readonly form?: 'selector' | 'range' | 'subquery';
  readonly hasOffset?: boolean;
  readonly pinnedTo?: 'timestamp' | 'start or end';
}

/** Reads items up to `closing`. The list may be empty, and may end in a comma. */
function readList(tokens: PromqlTokens, closing: string, readItem: () => void): void {
  while (!tokens.take(closing)) {
    readItem();
    if (!tokens.sees(closing)) tokens.expect(',', `"," or "${closing}"`);
  }
}

export function readLabelList(tokens: PromqlTokens): Set<string> {
  const labels = new Set<string>();
  tokens.expect('(');
  readList(tokens, ')', () => {
    if (tokens.sees('without') || tokens.current.text.includes(':')) tokens.unexpected('a label name');
    labels.add(tokens.expectKind('word', 'a label name').text);
  });
  return labels;
}

/** Reads an operator and a value, and gives a function that says whether they accept the empty value. */
function readMatch(tokens: PromqlTokens, regexes: RegexChecker): () => boolean {
  if (!tokens.sees('=', '!=', '=~', '!~')) tokens.unexpected('one of =, !=, =~ and !~');
  const operator = tokens.next().key;
  const negated = operator.startsWith('!');
  const value = tokens.expectKind('string', 'a string in quotes');
  if (!operator.endsWith('~')) return () => (value.bytes === '') !== negated;

  const pattern = Buffer.from(value.bytes ?? '', 'latin1');
  if (!isUtf8(pattern)) tokens.fail('the regular expression is not valid UTF-8', value);
  const regex = regexes.check(pattern.toString());
  if (regex.fault !== undefined) tokens.fail(regex.fault, value);
  return () => regex.matchesEmpty() !== negated;
}

/** Reads the braces, if any, that follow a metric's name or stand alone. */
export function readSelector(tokens: PromqlTokens, regexes: RegexChecker, metric?: PromqlToken): Operand {
  const start = tokens.current;
  let narrowed = Boolean(metric);
  if (tokens.take('{')) {
    readList(tokens, '}', () => {
      const label = tokens.expectKind('word', 'a label name');
      if (metric && label.text === '__name__') tokens.fail('the metric name must not be set twice', label);
      const acceptsEmpty = readMatch(tokens, regexes);
      narrowed ||= !acceptsEmpty();
    });
  }
  if (!narrowed)
    tokens.fail('a selector needs a metric name, or a matcher that rejects the empty value', start);
  return { type: 'instant vector', form: 'selector' };
}

function readRange(tokens: PromqlTokens, operand: Operand, bracket: PromqlToken): Operand {
  tokens.expectKind('duration', 'a duration such as 5m');
  if (tokens.take(':')) {
    if (!tokens.sees(']')) tokens.expectKind('duration', 'a duration or "]"');
    tokens.expect(']');
    if (operand.type !== 'instant vector') {
      tokens.fail(`a subquery needs an instant vector, got ${operand.type}`, bracket);
    }
    return { type: 'range vector', form: 'subquery' };
  }
  tokens.expect(']', '":" or "]"');
  if (operand.form !== 'selector') tokens.fail('a range can only follow a vector selector', bracket);
  if (operand.hasOffset || operand.pinnedTo === 'timestamp') {
    tokens.fail('a range must come before "offset" and "@"', bracket);
  }
  return { ...operand, type: 'range vector', form: 'range' };
}

function readOffset(tokens: PromqlTokens, operand: Operand, keyword: PromqlToken): Operand {
  if (operand.hasOffset) tokens.fail('"offset" must not be set twice', keyword);
  tokens.take('-');
  tokens.expectKind('duration', 'a duration such as 5m');
  return { ...operand, hasOffset: true };
}

function readAt(tokens: PromqlTokens, operand: Operand, symbol: PromqlToken): Operand {
  if (operand.pinnedTo) tokens.fail('"@" must not be set twice', symbol);
  if (tokens.take('start') || tokens.take('end')) {
    tokens.expect('(');
    tokens.expect(')');
    return { ...operand, pinnedTo: 'start or end' };
  }
  if (tokens.sees('+', '-')) tokens.next();
  const timestamp = tokens.expectKind('number', 'a timestamp, start() or end()');
  if (!(numberValue(timestamp.text) < 2 ** 63)) tokens.fail('the timestamp is out of bounds', timestamp);
  return { ...operand, pinnedTo: 'timestamp' };
}

/** Reads the ranges, subqueries, `offset` and `@` that follow an operand. They bind tighter than any operator. */
export function readSuffixes(tokens: PromqlTokens, first: Operand): Operand {
  let operand = first;
  while (tokens.sees('[', 'offset', '@')) {
    const token = tokens.next();
    if (token.key !== '[' && !operand.form) {
      tokens.fail(`"${token.key}" can only follow a selector, a range or a subquery`, token);
    }
    const read = token.key === '[' ? readRange : token.key === '@' ? readAt : readOffset;
    operand = read(tokens, operand, token);
  }
  return operand;
}
