import { CONVERSIONS, type FamilyName, webhookAt } from '../../webhooks/index.js';
import {
  DEFAULT_KUBEFED_VERSION,
  parseKubeFedVersion,
  type KubeFedVersion,
} from '../../webhooks/kubefed/versions.js';
import { admissionExchange } from './admission.js';
import { isAdmissionCase, type AdmissionCase, type Case } from './cases.js';
import type { Exchange, ExpectedServer } from './compare.js';
import { conversionExchange } from './conversion.js';

export interface CaseSelection {
  readonly webhooks: readonly FamilyName[];
  readonly kubefedVersion: KubeFedVersion;
  readonly expect: ExpectedServer;
}

/** A recorded case or a protocol check, ready to run. */
export interface ConformanceCheck extends Omit<Exchange, 'answerIn'> {
  readonly suite: string;
  readonly name: string;
  readonly family?: FamilyName;
  /** Why it cannot run. */
  readonly skip?: string;
  /** The case whose `cluster` objects must exist first. */
  readonly needs?: AdmissionCase;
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

export function caseCheck(subject: Case, selection: CaseSelection): ConformanceCheck & Exchange {
  const heading = { suite: subject.suite, name: subject.name, family: familyOf(subject) };
  if (!isAdmissionCase(subject)) return { ...heading, ...conversionExchange(subject, selection.expect) };
  return {
    ...heading,
    ...admissionExchange(subject, selection.expect),
    skip: versionConflict(subject, selection),
    needs: subject.cluster.length ? subject : undefined,
  };
}
