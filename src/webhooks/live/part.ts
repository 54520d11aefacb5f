import type { Logger } from 'pino';
import type { KubeClient } from '../../kube-client/client.js';
import type { CacheStatus } from '../../kube-client/informer.js';

export interface LiveContext {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Ours, where claims are kept. */
  readonly namespace: string;
}

/** The share of the live cluster that one family follows. */
export interface LivePart {
  /** Starts or stops following. It is called often, mostly with no change. */
  setActive(active: boolean): void;
  /** Tells it the namespaces in which the original server runs. */
  lookIn?(namespaces: readonly string[]): void;
  /** The caches that are running now. */
  caches(): CacheStatus[];
}
