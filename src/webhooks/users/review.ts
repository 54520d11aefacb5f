import type { AdmissionRequest } from '../../admission/request.js';
import { deny, type Verdict } from '../../admission/verdict.js';
import type { UserDirectory } from './directory.js';

export function reviewUser(request: AdmissionRequest, _users: UserDirectory): Verdict {
  return deny(501, `not built yet: ${request.kind.kind}`);
}
