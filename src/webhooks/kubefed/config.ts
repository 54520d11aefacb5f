import type { AdmissionRequest } from '../../admission/request.js';
import { deny, type Verdict } from '../../admission/verdict.js';
import type { KubeFedVersion } from './versions.js';

export function reviewKubeFedConfig(request: AdmissionRequest, _version: KubeFedVersion): Verdict {
  return deny(501, `not built yet: ${request.kind.kind}`);
}
