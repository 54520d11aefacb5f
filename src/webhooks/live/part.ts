import type { Logger } from 'pino';
import type { KubeClient } from '../../kube-client/client.js';
import type { CacheStatus } from '../../kube-client/informer.js';

export interface LiveContext {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Our own namespace, which holds the e-mail Leases. */
  readonly namespace: string;
}

/** The watches and caches of one family. */
export interface LivePart {
  /** Starts or stops the watches. It is called often, mostly with no change. */
  setActive(active: boolean): void;
  /** Tells it the namespaces in which the original server runs. */
  lookIn?(namespaces: readonly string[]): void;
  /** The caches that are running now. */
  caches(): CacheStatus[];
}
