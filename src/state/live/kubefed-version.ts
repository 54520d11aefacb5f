import type { CacheStatus } from '../../kube/mirror.js';
import type { KubeFedVersion } from '../../webhooks/kubefed/versions.js';
import type { LiveContext, LivePart } from './part.js';

export class LiveKubeFedVersion implements LivePart {
  constructor(
    readonly context: LiveContext,
    readonly pinned?: KubeFedVersion,
  ) {}
  current: KubeFedVersion = '0.8';
  lookIn(_namespaces: readonly string[]): void {}
  setActive(_active: boolean): void {}
  caches(): CacheStatus[] {
    return [];
  }
}
