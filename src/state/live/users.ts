import type { CacheStatus } from '../../kube/mirror.js';
import type { EmailMatch } from '../../webhooks/users/directory.js';
import type { LiveContext, LivePart } from './part.js';

export class LiveUsers implements LivePart {
  constructor(
    readonly context: LiveContext,
    readonly match: EmailMatch,
  ) {}

  setActive(_active: boolean): void {}
  caches(): CacheStatus[] {
    return [];
  }
}
