import type { Abortable, AdmissionRequest } from '../../admission/request.js';
import { NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { demandOf, type PodDemand } from './pod.js';

/** Keeps the quotas. Judging and charging are one step, so that no two Pods get the same room. */
export interface QuotaLedger {
  /** Admits the Pod only once its workspace quotas are charged. A dry run gets the same answer and no charge. */
  charge(pod: PodDemand, request: Abortable & { readonly dryRun: boolean }): Verdict | Promise<Verdict>;
}

export function reviewPod(request: AdmissionRequest, quotas: QuotaLedger): Verdict | Promise<Verdict> {
  const { operation, subResource, namespace, kind } = request;
  if (operation !== 'CREATE' || subResource || !namespace) return NOT_JUDGED;
  // If someone widens the webhook's rules, other objects must not be counted as Pods.
  if (kind.kind && kind.kind !== 'Pod') return NOT_JUDGED;
  return quotas.charge(demandOf(request), request);
}
