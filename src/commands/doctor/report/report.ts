import type { Row } from '../conclude.js';
import type { Finding, NotRun } from '../finding.js';

export interface Report {
  /** What was looked at, in a line. */
  readonly scope: string;
  readonly entries: readonly Row[];
  readonly findings: readonly Finding[];
  /** Checks that could not run, or whose failure would not have shown. None of them passed. */
  readonly notRun: readonly NotRun[];
  readonly notes: readonly string[];
}
