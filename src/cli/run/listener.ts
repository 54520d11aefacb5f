import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Logger } from 'pino';
import type { KeyPair } from '../../formats/key-pair.js';
import { serveMetrics } from '../../server/metrics-server.js';
import { createMetrics, type Metrics, type MetricSources } from '../../server/metrics.js';
import type { Route } from '../../server/routes.js';
import { createServer } from '../../server/server.js';
import type { ListenerFlags } from '../commands/serve.js';

export interface ListenerOptions {
  readonly routes: readonly Route[];
  readonly keyPair: KeyPair;
  readonly log: Logger;
  readonly unreadyReason: () => string | undefined;
  readonly sources: Omit<MetricSources, 'certificateExpiry'>;
}

export interface Listener {
  readonly metrics: Metrics;
  setKeyPair(keyPair: KeyPair): void;
  /** Waits out `--shutdown-delay`, then finishes the requests in flight. */
  close(): Promise<void>;
}

/** The HTTPS server and the metrics port, as both ways of serving run them. */
export async function startListener(flags: ListenerFlags, options: ListenerOptions): Promise<Listener> {
  let served = options.keyPair;
  const metrics = createMetrics({
    ...options.sources,
    certificateExpiry: () => new Date(new X509Certificate(served.cert).validTo),
  });
  const clientCa = flags.clientCaFile && readFileSync(flags.clientCaFile, 'utf8');
  const server = createServer({ ...options, clientCa, onReview: (record) => metrics.countReview(record) });
  const port = await server.listen(flags.securePort, flags.bindAddress);
  const metricsServer =
    flags.metricsAddr &&
    (await serveMetrics(metrics.registry, flags.metricsAddr.port, flags.metricsAddr.host));
  options.log.info({ port }, 'listening');
  return {
    metrics,
    setKeyPair(keyPair) {
      server.setKeyPair(keyPair);
      served = keyPair;
    },
    async close() {
      await server.close(flags.shutdownDelay * 1000);
      metricsServer?.close().closeAllConnections();
    },
  };
}
