import { Lexer } from 'yaml';

interface LexerInternals {
  indentNext: number;
  parseFlowCollection(): Generator<string, unknown>;
  parseQuotedScalar(): Generator<string, unknown>;
}

/**
 * kubectl lets the later lines of `[...]`, `{...}` and quoted text stand at any indent, and charts rely on it.
 * The library has no option for that, so this reaches into its lexer. A test compares the result with kubectl's.
 */
export function lenientLexer(): Lexer {
  const lexer = new Lexer();
  const internals = lexer as unknown as LexerInternals;
  for (const step of ['parseFlowCollection', 'parseQuotedScalar'] as const) {
    const strict = internals[step].bind(lexer);
    internals[step] = function* () {
      const { indentNext } = internals;
      internals.indentNext = 0;
      const next = yield* strict();
      internals.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}
