import type { AdmissionRequest } from '../../admission/request.js';
import { deny, type Verdict } from '../../admission/verdict.js';
import type { QuotaLedger } from './ledger.js';

export function reviewPod(request: AdmissionRequest, _quotas: QuotaLedger): Verdict {
  return deny(501, `not built yet: ${request.kind.kind}`);
}
