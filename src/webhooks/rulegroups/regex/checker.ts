import { RE2JSSyntaxException, RE2Set } from 're2js';
import { excerpt, faultIn } from '../scanner.js';
import { reduceRegex } from './reduce.js';

/** About one step for each operator, class member or run of literal characters. */
export const MAX_REGEX_STEPS = 100_000;
const STEPS_PER_REGEX = 8;

export type RegexResult =
  { readonly fault: string } | { readonly fault?: undefined; readonly matchesEmpty: () => boolean };

/** RE2Set parses without the analyses that make RE2JS.compile fast to match and slow to build. */
function parsed(pattern: string): RE2Set {
  const set = new RE2Set();
  set.add(pattern);
  return set;
}

function syntaxFault(syntax: string): string | undefined {
  try {
    // A repeat of zero is parsed and checked, and then dropped before its content is expanded.
    parsed(`(?:${syntax}){0}`);
    return undefined;
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    const piece = error.getPattern();
    return piece ? `${error.getDescription()}: ${excerpt(piece)}` : error.getDescription();
  }
}

/** Checks the regular expressions of one rule group as Prometheus does, within one budget for them all. */
export class RegexChecker {
  private steps = 0;

  check(pattern: string): RegexResult {
    let reduced = { syntax: '', emptiness: '' };
    const fault =
      faultIn(pattern, (source) => {
        const charge = (steps: number): void => {
          this.steps += steps;
          if (this.steps <= MAX_REGEX_STEPS) return;
          source.fail(
            `this group's regular expressions are over the limit of ${MAX_REGEX_STEPS} parts in all`,
          );
        };
        charge(STEPS_PER_REGEX);
        reduced = reduceRegex(source, charge);
      }) ?? syntaxFault(reduced.syntax);
    if (fault) return { fault: `error parsing regexp ${excerpt(pattern)}: ${fault}` };
    return { matchesEmpty: () => parsed(reduced.emptiness).match('').length > 0 };
  }
}
