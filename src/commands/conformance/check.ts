import {
  DEFAULT_KUBEFED_VERSION,
  parseKubeFedVersion,
  type KubeFedVersion,
} from '../../webhooks/kubefed/versions.js';
import { type FamilyName, webhookAt } from '../../webhooks/index.js';
import type { Case } from './cases.js';
import { compareReply, type ExpectedServer } from './compare.js';
import { post, reviewFor } from './request.js';
import type { Call, Reply } from './target.js';

export interface Selection {
  readonly webhooks: readonly FamilyName[];
  readonly kubefedVersion: KubeFedVersion;
  readonly expect: ExpectedServer;
}

/** One call, and what its reply must be. */
export interface Check {
  readonly suite: string;
  readonly name: string;
  /** Why it cannot run. */
  readonly skip?: string;
  /** The case whose `cluster` objects must exist first. */
  readonly needs?: Case;
  readonly call: Call;
  /** Throws a Mismatch. */
  readonly verify: (reply: Reply) => void;
}

export interface Outcome {
  readonly suite: string;
  readonly name: string;
  readonly status: 'passed' | 'failed' | 'skipped';
  /** Why it failed or was skipped, or a remark on a pass. */
  readonly reason?: string;
  /** `-` is expected, `+` is what came. */
  readonly diff?: readonly string[];
  readonly seconds: number;
}

export const familyOf = ({ path }: Case): FamilyName | undefined => webhookAt(path)?.family;

/** A case for a path that is not ours belongs to no family, and is always chosen. */
export function isChosen(subject: Case, { webhooks }: Selection): boolean {
  const family = familyOf(subject);
  return !family || webhooks.includes(family);
}

export function versionConflict(subject: Case, { kubefedVersion }: Selection): string | undefined {
  const implied = familyOf(subject) === 'kubefed' ? DEFAULT_KUBEFED_VERSION : kubefedVersion;
  const needed = parseKubeFedVersion(subject.kubefed ?? implied);
  return needed === kubefedVersion ? undefined : `needs KubeFed ${needed} (--kubefed-version)`;
}

export function caseCheck(subject: Case, selection: Selection): Check {
  const review = reviewFor(subject);
  return {
    suite: subject.suite,
    name: subject.name,
    skip: versionConflict(subject, selection),
    needs: subject.cluster.length ? subject : undefined,
    call: post(subject.path, review),
    verify: (reply) => compareReply(subject, selection.expect, review, reply),
  };
}
