import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { CannotRunError, messageOf } from '../../output/errors.js';
import type { KeyPair } from '../../pki/key-pair.js';
import { parseCertificates } from '../../pki/pem.js';
import { decodeText } from '../../input/text-file.js';
import { serveMetrics } from '../../server/metrics-server.js';
import { createMetrics, type Metrics, type MetricSources } from '../../server/metrics.js';
import type { Route } from '../../server/routes.js';
import { createServer } from '../../server/server.js';
import type { ListenerFlags } from '../../cli/commands/serve.js';

export interface ListenerOptions {
  readonly routes: readonly Route[];
  readonly keyPair: KeyPair;
  readonly log: Logger;
  readonly unreadyReason: () => string | undefined;
  readonly sources: Omit<MetricSources, 'certificateExpiry'>;
  readonly repairKinds?: readonly string[];
}

export interface Listener {
  readonly metrics: Metrics;
  setKeyPair(keyPair: KeyPair): void;
  /** Waits out `--shutdown-delay`, then finishes the requests in flight. */
  close(): Promise<void>;
}

function readClientCa(file: string): string {
  try {
    const certificates = parseCertificates(decodeText(readFileSync(file)));
    if (!certificates.length) throw new Error('it holds no PEM certificate');
    return certificates.join('');
  } catch (error) {
    throw new CannotRunError(
      `cannot use --client-ca-file ${file}: ${messageOf(error)}. ` +
        "Name the CA that signed the API server's client certificate.",
    );
  }
}

/** The HTTPS server and the metrics port, as both ways of serving run them. */
export async function startListener(flags: ListenerFlags, options: ListenerOptions): Promise<Listener> {
  const { routes, log } = options;
  const { metricsAddr, clientCaFile } = flags;
  let served = options.keyPair;
  const metrics = createMetrics(
    { ...options.sources, certificateExpiry: () => new Date(new X509Certificate(served.cert).validTo) },
    routes.map((route) => route.id),
    options.repairKinds,
  );
  const server = createServer({
    ...options,
    clientCa: clientCaFile === undefined ? undefined : readClientCa(clientCaFile),
    onReview: (record) => metrics.countReview(record),
    onRefusal: (refusal) => metrics.countRefusal(refusal),
  });
  const metricsServer =
    metricsAddr && (await serveMetrics(metrics.registry, metricsAddr.port, metricsAddr.host));
  const closeMetrics = (): void => metricsServer?.close().closeAllConnections();
  const port = await server.listen(flags.securePort, flags.bindAddress).catch((error: unknown) => {
    closeMetrics();
    throw error;
  });
  log.info({ port, metricsPort: (metricsServer?.address() as AddressInfo | undefined)?.port }, 'listening');
  return {
    metrics,
    setKeyPair(keyPair) {
      server.setKeyPair(keyPair);
      served = keyPair;
    },
    async close() {
      await server.close(flags.shutdownDelay * 1000);
      closeMetrics();
    },
  };
}
