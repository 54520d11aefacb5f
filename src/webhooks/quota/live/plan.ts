import type { Denied } from '../../../admission/verdict.js';
import type { KubeObject } from '../../../k8s/resource.js';
import { sumOf, type Amounts } from '../amounts.js';
import { assess, workspaceCharges } from '../assess.js';
import type { PodDemand } from '../pod.js';
import { readWorkspaceQuota, selects, type Quota } from '../quota.js';
import { withCharge } from '../status.js';
import type { Coverage } from './coverage.js';

export interface Applicant {
  readonly pod: PodDemand;
  readonly coverage: Pick<Coverage, 'labels' | 'native'>;
}

export interface Plan<T> {
  readonly denied: Map<T, Denied>;
  /** The quotas that change, as they are to be stored, in the order in which to write them. */
  readonly writes: KubeObject[];
}

const keyOf = ({ namespace = '', name }: Quota): string => `${namespace}/${name}`;

/** The largest share of any limit that is used, in millionths. */
function fullness(object: KubeObject): number {
  const { hard, used } = readWorkspaceQuota(object);
  return [...hard].reduce((most, [name, { nanos }]) => {
    const share = nanos > 0n ? ((used.get(name)?.nanos ?? 0n) * 1_000_000n) / nanos : 0n;
    return Math.max(most, Number(share));
  }, 0);
}

/** Judges Pods in order against these workspace quotas, each seeing the charges of those before it. */
export function planCharges<T extends Applicant>(
  stored: readonly KubeObject[],
  applicants: readonly T[],
): Plan<T> {
  const workspace = stored.map(readWorkspaceQuota);
  const usedSoFar = new Map<string, Amounts>();
  const charged = new Map(stored.map((object) => [object.metadata.name, object]));
  const denied = new Map<T, Denied>();

  for (const applicant of applicants) {
    const { pod, coverage } = applicant;
    const covering = [...workspace.filter((quota) => selects(quota, coverage.labels)), ...coverage.native];
    const current = covering.map((quota) => ({ ...quota, used: usedSoFar.get(keyOf(quota)) ?? quota.used }));
    const assessment = assess(pod, current);
    if (!assessment.allowed) {
      denied.set(applicant, assessment);
      continue;
    }
    for (const { quota, usage } of assessment.charges)
      usedSoFar.set(keyOf(quota), sumOf([quota.used, usage]));
    for (const { quota, usage } of workspaceCharges(assessment.charges)) {
      const object = charged.get(quota.name);
      if (object) charged.set(quota.name, withCharge(object, pod.namespace, usage));
    }
  }
  // The fullest goes first: if another replica has taken its room, the others are not yet charged in vain.
  const writes = [...charged.values()].filter((object) => !stored.includes(object));
  return { denied, writes: writes.sort((a, b) => fullness(b) - fullness(a)) };
}
