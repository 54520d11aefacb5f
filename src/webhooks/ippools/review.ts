import type { AdmissionRequest } from '../../admission/request.js';
import { deny, type Verdict } from '../../admission/verdict.js';
import type { ObjectReader } from '../cluster-view.js';

export function reviewIpPool(request: AdmissionRequest, _objects: ObjectReader): Verdict {
  return deny(501, `not built yet: ${request.kind.kind}`);
}
