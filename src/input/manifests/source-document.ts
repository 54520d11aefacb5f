/** Far deeper than any manifest, and shallow enough for code that recurses, such as JSON.stringify. */
export const MAX_DEPTH = 200;
export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} levels deep`;

/** One YAML document or top-level JSON value. */
export interface SourceDocument {
  readonly value: unknown;
  readonly line: number;
  /** Where each of its `items` starts, if it is a List. */
  readonly itemLines: readonly number[];
}

/** A fault at a line of a text. Whoever knows the file's name adds it. */
export class SourceError extends Error {
  override readonly name: string = 'SourceError';

  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}
