import type { AdmissionRequest } from '../../admission/request.js';
import { ADMIT, type Verdict } from '../../admission/verdict.js';
import type { QuotaLedger } from './ledger.js';
import { demandOf } from './pod.js';

export function reviewPod(request: AdmissionRequest, quotas: QuotaLedger): Verdict | Promise<Verdict> {
  const { operation, subResource, namespace, kind } = request;
  if (operation !== 'CREATE' || subResource || !namespace) return ADMIT;
  // A widened rule must not get other objects counted as Pods.
  if (kind.kind && kind.kind !== 'Pod') return ADMIT;
  const pod = demandOf(request);
  return request.dryRun ? quotas.preview(pod) : quotas.charge(pod);
}
