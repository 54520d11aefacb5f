import type { CacheStatus } from '../../kube/mirror.js';

import type { LiveContext, LivePart } from './part.js';

export class LiveQuotas implements LivePart {
  constructor(readonly context: LiveContext) {}

  setActive(_active: boolean): void {}
  caches(): CacheStatus[] {
    return [];
  }
}
