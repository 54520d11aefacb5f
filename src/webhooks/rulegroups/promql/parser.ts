// Checks an expression's syntax and types as Prometheus 2.42 does, in one pass and without building a tree.
// Open parentheses and operators wait on a stack of our own, so that deep input cannot overflow the call stack.
import type { RegexChecker } from '../regex/checker.js';
import { excerpt, faultIn, MAX_NESTING } from '../scanner.js';
import { AGGREGATIONS, FUNCTIONS, type Signature, type ValueType } from './functions.js';
import {
  applyOperator,
  PRECEDENCE,
  readBinaryOperator,
  readSign,
  type PendingOperator,
} from './operators.js';
import { readLabelList, readSelector, readSuffixes, type Operand } from './selectors.js';
import { PromqlTokens, type PromqlToken } from './tokens.js';

const NEVER_A_METRIC = ['bool', 'on', 'ignoring', 'group_left', 'group_right', 'atan2'];

interface OpenCall {
  readonly name: PromqlToken;
  readonly signature: Signature;
  /** True for an aggregation that has had no `by` or `without` before its arguments. */
  readonly takesGrouping: boolean;
  argumentCount: number;
}

type Pending = PendingOperator | OpenCall | 'parenthesis';

const isOperator = (pending: Pending | undefined): pending is PendingOperator =>
  typeof pending === 'object' && 'precedence' in pending;

class ExpressionChecker {
  private readonly stack: Pending[] = [];

  constructor(
    private readonly tokens: PromqlTokens,
    private readonly regexes: RegexChecker,
  ) {}

  check(): void {
    const { tokens, stack } = this;
    // Undefined while an operand is due.
    let operand: Operand | undefined;
    for (;;) {
      while (!operand) operand = this.readOperandOrOpening();
      const { type } = readSuffixes(tokens, operand);
      const precedence = PRECEDENCE.get(tokens.current.key);
      if (precedence) {
        // Only `^` groups to the right.
        const left = this.applyOperators(type, tokens.sees('^') ? precedence + 1 : precedence);
        this.push(readBinaryOperator(tokens, left, precedence));
        operand = undefined;
        continue;
      }
      const result = this.applyOperators(type, 0);
      const open = stack.pop() as OpenCall | 'parenthesis' | undefined;
      if (!open) break;
      if (open === 'parenthesis') tokens.expect(')', 'an operator or ")"');
      operand = open === 'parenthesis' ? { type: result } : this.endArgument(open, result);
    }
    tokens.expectKind('end', 'an operator or the end of the expression');
  }

  private push(pending: Pending): undefined {
    if (this.stack.push(pending) <= MAX_NESTING) return undefined;
    this.tokens.fail(`the expression is over the limit of ${MAX_NESTING} nested levels`, this.tokens.current);
  }

  /** Applies the waiting operators of this precedence and above. */
  private applyOperators(operand: ValueType, precedence: number): ValueType {
    let type = operand;
    for (
      let top = this.stack.at(-1);
      isOperator(top) && top.precedence >= precedence;
      top = this.stack.at(-1)
    ) {
      this.stack.pop();
      type = applyOperator(this.tokens, top, type);
    }
    return type;
  }

  /** Gives undefined when what it read only opens an operand, as a sign or a parenthesis does. */
  private readOperandOrOpening(): Operand | undefined {
    const tokens: PromqlTokens = this.tokens;
    const { kind } = tokens.current;
    if (tokens.take('(')) return this.push('parenthesis');
    if (tokens.sees('+', '-')) return this.push(readSign(tokens));
    if (tokens.sees('{')) return readSelector(tokens, this.regexes);
    if (kind === 'number' || kind === 'string') {
      tokens.next();
      return { type: kind === 'number' ? 'scalar' : 'string' };
    }
    if (kind !== 'word' || tokens.sees(...NEVER_A_METRIC)) tokens.unexpected('an expression');

    const name = tokens.next();
    const aggregation = AGGREGATIONS.get(name.key);
    if (aggregation && tokens.sees('(', 'by', 'without'))
      return this.openCall(name, aggregation, !this.readGrouping());
    if (!tokens.sees('(')) return readSelector(tokens, this.regexes, name);
    const signature = FUNCTIONS.get(name.text);
    if (!signature) tokens.fail(`unknown function ${excerpt(name.text)}`, name);
    return this.openCall(name, signature, false);
  }

  private readGrouping(): boolean {
    return (this.tokens.take('by') || this.tokens.take('without')) && Boolean(readLabelList(this.tokens));
  }

  private openCall(name: PromqlToken, signature: Signature, takesGrouping: boolean): Operand | undefined {
    const call = { name, signature, takesGrouping, argumentCount: 0 };
    this.tokens.expect('(');
    return this.tokens.take(')') ? this.closeCall(call) : this.push(call);
  }

  private endArgument(call: OpenCall, type: ValueType): Operand | undefined {
    const { tokens } = this;
    if (!tokens.sees(',', ')')) tokens.unexpected('an operator, "," or ")"');
    const { parameters, maxArguments } = call.signature;
    const expected = parameters[call.argumentCount++] ?? parameters.at(-1);
    if (type !== expected && call.argumentCount <= maxArguments) {
      const place = `argument ${call.argumentCount} of "${call.name.text}"`;
      tokens.fail(`expected type ${expected} for ${place}, got ${type}`, call.name);
    }
    return tokens.next().key === ',' ? this.push(call) : this.closeCall(call);
  }

  private closeCall({ name, signature, takesGrouping, argumentCount }: OpenCall): Operand {
    const { minArguments: min, maxArguments: max } = signature;
    if (argumentCount < min || argumentCount > max) {
      const expected = min === max ? min : argumentCount < min ? `at least ${min}` : `at most ${max}`;
      this.tokens.fail(`"${name.text}" takes ${expected} argument(s), got ${argumentCount}`, name);
    }
    if (takesGrouping) this.readGrouping();
    return { type: signature.result };
  }
}

/** The first error in a PromQL expression, with its line and column. */
export function expressionFault(expression: string, regexes: RegexChecker): string | undefined {
  return faultIn(expression, (source) => new ExpressionChecker(new PromqlTokens(source), regexes).check());
}
