import type { Verdict } from '../../admission/verdict.js';
import type { PodDemand } from './pod.js';

/** Where quotas are kept. Judging and charging are one step, so that no two Pods get the same room. */
export interface QuotaLedger {
  /** Admits the Pod only if `assess` does, and only once its workspace quotas are charged. */
  charge(pod: PodDemand): Verdict | Promise<Verdict>;
  /** The same answer, with nothing written. */
  preview(pod: PodDemand): Verdict | Promise<Verdict>;
}
