import type { KubeObject } from '../../formats/resource.js';
import type { EmailMatch, UserDirectory } from '../../webhooks/users/directory.js';

export class OfflineUsers implements UserDirectory {
  constructor(readonly match: EmailMatch) {}

  put(_object: KubeObject): void {}
}
