import { excerpt, MAX_NESTING } from '../scanner.js';
import type { ActionToken, ActionTokens } from './tokens.js';

const GO_FUNCTIONS =
  'and call eq ge gt html index js le len lt ne not or print printf println slice urlquery';
const PROMETHEUS_FUNCTIONS = `args externalURL first graphLink humanize humanize1024 humanizeDuration
  humanizePercentage humanizeTimestamp label match parseDuration pathPrefix query reReplaceAll safeHtml
  sortByLabel stripDomain stripPort strvalue tableLink title toLower toTime toUpper value`;
const FUNCTIONS = new Set(`${GO_FUNCTIONS} ${PROMETHEUS_FUNCTIONS}`.split(/\s+/));

/** The variables in scope. A name is stored once, at its outermost declaration, which ends last. */
export class Variables {
  private readonly names = new Set<string>();
  private readonly order: string[] = [];

  constructor(predefined: readonly string[]) {
    for (const name of predefined) this.declare(name);
  }

  get count(): number {
    return this.order.length;
  }

  has(name: string): boolean {
    return this.names.has(name);
  }

  declare(name: string): void {
    if (this.names.has(name)) return;
    this.names.add(name);
    this.order.push(name);
  }

  /** Ends the scope that began when there were `count` variables. */
  keepFirst(count: number): void {
    for (const name of this.order.splice(count)) this.names.delete(name);
  }
}

/** Reads `$x :=`, if it is there. A variable that turns out to be the first operand is given back. */
function readDeclaration(
  tokens: ActionTokens,
  variables: Variables,
  allowsTwo: boolean,
): ActionToken | undefined {
  if (tokens.current.kind !== 'variable') return undefined;
  const variable = tokens.next();
  if (tokens.sees(',')) {
    if (!allowsTwo) tokens.fail('too many declarations: "range" may declare two variables, and others one');
    tokens.next();
    if (tokens.current.kind !== 'variable') tokens.unexpected('a variable');
    variables.declare(variable.text);
    return readDeclaration(tokens, variables, false);
  }
  if (!tokens.take(':=') && !tokens.take('=')) return variable;
  variables.declare(variable.text);
  return undefined;
}

function checkOperand(
  tokens: ActionTokens,
  variables: Variables,
  operand: ActionToken,
  isPiped: boolean,
): void {
  const { kind, text } = operand;
  if (kind === 'name' && !FUNCTIONS.has(text)) tokens.fail(`function ${excerpt(text)} not defined`, operand);
  if (kind === 'variable' && !variables.has(text))
    tokens.fail(`undefined variable ${excerpt(text)}`, operand);
  if (kind === 'literal' || kind === 'string') {
    if (isPiped) tokens.fail(`${excerpt(text)} is not a function, so it cannot follow "|"`, operand);
  } else skipFields(tokens);
}

function skipFields(tokens: ActionTokens): void {
  while (tokens.current.kind === 'field' && !tokens.current.followsSpace) tokens.next();
}

/** Reads a pipeline up to the `}}`. A count is all that it keeps of the parentheses around the current place. */
export function readPipeline(tokens: ActionTokens, variables: Variables, isRange = false): void {
  let depth = 0;
  let after: 'start' | 'pipe' | 'operand' = 'start';
  let operand = readDeclaration(tokens, variables, isRange);
  for (;;) {
    if (operand) {
      checkOperand(tokens, variables, operand, after === 'pipe');
      [operand, after] = [undefined, 'operand'];
    }
    const { kind, followsSpace } = tokens.current;
    if (kind === 'close' || tokens.sees(')')) {
      if (after === 'start') tokens.unexpected('a value');
      if (kind === 'close') return depth ? tokens.unexpected('")"') : undefined;
      if (depth-- === 0) tokens.unexpected('"}}"');
      tokens.next();
      skipFields(tokens);
      after = 'operand';
    } else if (after === 'operand' && tokens.take('|')) {
      after = 'pipe';
    } else if (after === 'operand' && !followsSpace) {
      tokens.unexpected('a space, "|" or "}}"');
    } else if (tokens.take('(')) {
      if (++depth > MAX_NESTING)
        tokens.fail(`the template is over the limit of ${MAX_NESTING} nested levels`);
      [operand, after] = [readDeclaration(tokens, variables, false), 'start'];
    } else {
      operand = kind === 'symbol' ? tokens.unexpected('a value') : tokens.next();
    }
  }
}
