import type { Cause, EntryCause } from '../../registration/call-errors/causes.js';

/** `confirmed` was seen; `likely` follows from what was seen; `possible` is one reading of it. */
export type Certainty = 'confirmed' | 'likely' | 'possible';

export interface Fault<C extends Cause = EntryCause> {
  readonly cause: C;
  readonly certainty: Certainty;
  /** What is wrong, in a sentence. */
  readonly summary: string;
  readonly evidence: readonly string[];
}

export interface Step {
  readonly advice: string;
  /** One line for a POSIX shell. */
  readonly command?: string;
}

export interface Finding extends Fault<Cause> {
  /** The entry's name. */
  readonly webhook: string;
  /** Such as `validating/users.iam.kubesphere.io`. A log does not show it. */
  readonly configuration?: string;
  readonly fix: readonly Step[];
}

/** What a check found, or why it could not look. */
export interface Check {
  readonly faults: readonly Fault[];
  readonly notRun?: string;
}

export interface NotRun {
  readonly check: string;
  readonly reason: string;
}
