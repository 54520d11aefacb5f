import type { AdmissionRequest } from '../../admission/request.js';
import { deny, type Verdict } from '../../admission/verdict.js';

export function reviewFederatedTypeConfig(request: AdmissionRequest): Verdict {
  return deny(501, `not built yet: ${request.kind.kind}`);
}
