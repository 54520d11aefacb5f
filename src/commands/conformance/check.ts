import { CONVERSIONS, type FamilyName, webhookAt } from '../../webhooks/index.js';
import {
  DEFAULT_KUBEFED_VERSION,
  parseKubeFedVersion,
  type KubeFedVersion,
} from '../../webhooks/kubefed/versions.js';
import { admissionExchange } from './admission.js';
import { isAdmissionCase, type AdmissionCase, type Case } from './cases.js';
import type { ExpectedServer } from './compare.js';
import { conversionExchange } from './conversion.js';
import type { HttpCall, CallResult } from './server-under-test.js';

export interface CaseSelection {
  readonly webhooks: readonly FamilyName[];
  readonly kubefedVersion: KubeFedVersion;
  readonly expect: ExpectedServer;
}

/** One call, and what its reply must be. */
export interface ConformanceCheck {
  readonly suite: string;
  readonly name: string;
  readonly family?: FamilyName;
  /** Why it cannot run. */
  readonly skip?: string;
  /** The case whose `cluster` objects must exist first. */
  readonly needs?: AdmissionCase;
  readonly call: HttpCall;
  /** Throws a Mismatch. It may return a note for the report. */
  readonly verify: (reply: CallResult) => string | void;
}

export interface CaseCheck extends ConformanceCheck {
  /** The reply in the form of a case's `expect`. Throws a Mismatch if the API server would not accept it. */
  readonly answerIn: (reply: CallResult) => object;
}

export const familyOf = ({ path }: Case): FamilyName | undefined =>
  (webhookAt(path) ?? CONVERSIONS.find((conversion) => conversion.path === path))?.family;

/** A case for a path that is not ours belongs to no family, and is always chosen. */
export function isChosen(subject: Case, { webhooks }: CaseSelection): boolean {
  const family = familyOf(subject);
  return !family || webhooks.includes(family);
}

export function versionConflict(
  subject: AdmissionCase,
  { kubefedVersion }: CaseSelection,
): string | undefined {
  const implied = familyOf(subject) === 'kubefed' ? DEFAULT_KUBEFED_VERSION : kubefedVersion;
  const needed = parseKubeFedVersion(subject.kubefed ?? implied);
  return needed === kubefedVersion ? undefined : `needs KubeFed ${needed} (--kubefed-version)`;
}

export function caseCheck(subject: Case, selection: CaseSelection): CaseCheck {
  const heading = { suite: subject.suite, name: subject.name, family: familyOf(subject) };
  if (!isAdmissionCase(subject)) return { ...heading, ...conversionExchange(subject, selection.expect) };
  return {
    ...heading,
    ...admissionExchange(subject, selection.expect),
    skip: versionConflict(subject, selection),
    needs: subject.cluster.length ? subject : undefined,
  };
}
