import { constants, X509Certificate } from 'node:crypto';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino, type Logger } from 'pino';
import { ThrottledLog } from '../output/throttled-log.js';
import type { CertificateSource } from '../pki/x509.js';
import { createApp, type RouteOptions } from './app.js';
import { Connections } from './connections.js';
import { TIMEOUTS, type Timeouts } from './limits.js';
import { listen } from './listen.js';
import { createMetrics, serveMetrics, type Metrics, type MetricSources } from './metrics.js';
import { REFUSALS, type Refusal } from './refusals.js';

const FLAGS = { port: '--secure-port', host: '--bind-address' };
// These warnings are throttled, because anyone who can reach the port can cause a refusal or a failed handshake.
const REPEAT_WARNINGS_MS = 10_000;
// A resumed session would skip both sides' certificate checks, and the API server never asks for one.
const TLS = { minVersion: 'TLSv1.2', secureOptions: constants.SSL_OP_NO_TICKET } as const;

export interface ServeOptions extends RouteOptions {
  readonly certificates: CertificateSource;
  readonly port: number;
  /** Without a host, the server binds every address. */
  readonly host?: string;
  /** Without a logger, the server is silent. */
  readonly log?: Logger;
  readonly metricsAddr?: { readonly port: number; readonly host?: string };
  readonly metricSources?: MetricSources;
  readonly onRefusal?: (refusal: Refusal) => void;
  readonly timeouts?: Partial<Timeouts>;
}

export interface RunningServer {
  /** Resolves to the port once the first certificate has come. */
  readonly listening: Promise<number>;
  /** Rejects if a port cannot be bound or the certificate source fails. The server has closed by then. */
  readonly failed: Promise<never>;
  readonly metrics: Metrics;
  /** Reports unready and keeps serving for `delayMs`, so that traffic can move away. Then it drains. */
  close(delayMs?: number): Promise<void>;
}

/** Serves the routes over HTTPS with whatever certificate the source has given last. */
export function serve(options: ServeOptions): RunningServer {
  const { routes, clientCa, metricsAddr, log = pino({ enabled: false }) } = options;
  const timeouts = { ...TIMEOUTS, ...options.timeouts };
  const closing = new AbortController();
  const warnings = new ThrottledLog(log, REPEAT_WARNINGS_MS);
  let expiry: Date | undefined;
  const metrics = createMetrics({ ...options.metricSources, certificateExpiry: () => expiry }, routes);

  function onRefusal(refusal: Refusal): void {
    const { code, message } = refusal;
    metrics.countRefusal(refusal);
    if (refusal !== REFUSALS.shuttingDown) warnings.warn(message, { code, message }, 'refused');
    options.onRefusal?.(refusal);
  }

  const { countAnswer: onAnswer } = metrics;
  const app = createApp({ ...options, timeouts, log, closing: closing.signal, onAnswer, onRefusal });
  const connections = new Connections(app.server, timeouts, onRefusal);
  // A caller that does not trust our certificate fails the handshake. A reset is only a TCP health check.
  app.server.on('tlsClientError', ({ code = 'unknown' }: NodeJS.ErrnoException) => {
    if (code !== 'ECONNRESET') warnings.warn(code, { cause: code }, 'TLS handshake failed');
  });

  let metricsServer: Server | undefined;
  async function bind(): Promise<number> {
    await app.ready();
    metricsServer = metricsAddr && (await serveMetrics(metrics.registry, metricsAddr.port, metricsAddr.host));
    const port = await listen(app.server, { port: options.port, host: options.host, flags: FLAGS });
    app.server.on('error', (error) => log.error({ cause: error.message }, 'cannot accept a connection'));
    log.info({ port, metricsPort: (metricsServer?.address() as AddressInfo | undefined)?.port }, 'listening');
    return port;
  }

  let bound: Promise<number> | undefined;
  let onBound: (port: number) => void;
  const firstPort = new Promise<number>((resolve) => (onBound = resolve));
  const following = options.certificates.run(async ({ cert, key }) => {
    app.server.setSecureContext({ cert, key, ca: clientCa, ...TLS });
    expiry = new Date(new X509Certificate(cert).validTo);
    if (!closing.signal.aborted) onBound(await (bound ??= bind()));
  }, closing.signal);

  async function shutDown(delayMs: number): Promise<void> {
    closing.abort();
    await bound?.catch(() => undefined);
    if (app.server.listening) await sleep(delayMs);
    await Promise.allSettled([connections.drain(), following]);
    await app.close();
    metricsServer?.close().closeAllConnections();
  }

  let closed: Promise<void> | undefined;
  const close = (delayMs = 0): Promise<void> => (closed ??= shutDown(delayMs));
  const failed = new Promise<never>((_resolve, reject) => {
    following.catch((error: Error) => close().then(() => reject(error)));
  });
  const listening = Promise.race([firstPort, failed]);
  // A caller may watch either promise alone.
  listening.catch(() => undefined);
  return { listening, failed, metrics, close };
}
