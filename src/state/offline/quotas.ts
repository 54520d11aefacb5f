import type { OfflineObjects } from './objects.js';

export class OfflineQuotas {
  constructor(readonly objects: OfflineObjects) {}
}
