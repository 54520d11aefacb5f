import { excerpt } from '../scanner.js';
import type { ValueType } from './functions.js';
import { readLabelList } from './selectors.js';
import type { PromqlToken, PromqlTokens } from './tokens.js';

const SET_OPERATORS = ['or', 'and', 'unless'];
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];
const LOOSEST_FIRST = [['or'], ['and', 'unless'], COMPARISONS, ['+', '-'], ['*', '/', '%', 'atan2'], ['^']];

export const PRECEDENCE: ReadonlyMap<string, number> = new Map(
  LOOSEST_FIRST.flatMap((operators, level) => operators.map((operator) => [operator, level + 1] as const)),
);

/** An operator that waits for its right side. */
export interface PendingOperator {
  readonly token: PromqlToken;
  readonly precedence: number;
  /** Absent for a sign. */
  readonly left?: ValueType;
  readonly returnsBool?: boolean;
  readonly matchesLabels?: boolean;
}

export function readSign(tokens: PromqlTokens): PendingOperator {
  return { token: tokens.next(), precedence: PRECEDENCE.get('*') ?? 0 };
}

/** Reads `on` or `ignoring` and the group modifier after it. Says whether the first of these names a label. */
function readMatching(tokens: PromqlTokens, operator: PromqlToken): boolean {
  if (!tokens.sees('on', 'ignoring')) return false;
  const isOn = tokens.next().key === 'on';
  const labels = readLabelList(tokens);
  if (tokens.sees('group_left', 'group_right')) {
    const group = tokens.next();
    if (SET_OPERATORS.includes(operator.key)) tokens.fail(`"${operator.key}" takes no ${group.key}`, group);
    const included = tokens.sees('(') ? [...readLabelList(tokens)] : [];
    const shared = isOn && included.find((label) => labels.has(label));
    if (shared) tokens.fail(`label ${excerpt(shared)} must not be in both "on" and "${group.key}"`, group);
  }
  return labels.size > 0;
}

export function readBinaryOperator(
  tokens: PromqlTokens,
  left: ValueType,
  precedence: number,
): PendingOperator {
  const token = tokens.next();
  const returnsBool = tokens.take('bool');
  if (returnsBool && !COMPARISONS.includes(token.key)) tokens.fail('only a comparison takes "bool"', token);
  return { token, precedence, left, returnsBool, matchesLabels: readMatching(tokens, token) };
}

/** The type of the operator's result. */
export function applyOperator(tokens: PromqlTokens, operator: PendingOperator, right: ValueType): ValueType {
  const { token, left } = operator;
  for (const side of [left ?? right, right]) {
    if (side === 'scalar' || side === 'instant vector') continue;
    tokens.fail(`"${token.key}" takes only scalars and instant vectors, got ${side}`, token);
  }
  if (!left) return right;
  if (left === 'scalar' || right === 'scalar') {
    if (SET_OPERATORS.includes(token.key)) tokens.fail(`"${token.key}" needs two instant vectors`, token);
    if (operator.matchesLabels) tokens.fail('matching on labels needs two instant vectors', token);
  }
  if (left !== 'scalar' || right !== 'scalar') return 'instant vector';
  if (COMPARISONS.includes(token.key) && !operator.returnsBool) {
    tokens.fail('a comparison between two scalars needs "bool"', token);
  }
  return 'scalar';
}
