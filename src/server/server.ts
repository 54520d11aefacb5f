import { constants } from 'node:crypto';
import { once } from 'node:events';
import type { ServerOptions as HttpsOptions } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../output/errors.js';
import type { KeyPair } from '../pki/key-pair.js';
import { Connections } from './connections.js';
import { TIMEOUTS, type Timeouts } from './limits.js';
import { listen } from './listen.js';
import type { Refusal } from './refusals.js';
import { Responder } from './responder.js';
import { ReviewEndpoint } from './review-endpoint.js';
import { createRouter } from './router.js';
import type { ReviewRecord, Route } from './routes.js';
import { ServerLog } from './server-log.js';

const FLAGS = { port: '--secure-port', host: '--bind-address' };

export interface ServerOptions {
  readonly routes: readonly Route[];
  readonly keyPair: KeyPair;
  readonly log: Logger;
  /** PEM. When given, reviews need a client certificate from it; the health checks do not. */
  readonly clientCa?: string;
  /** Undefined once ready. */
  readonly unreadyReason?: () => string | undefined;
  readonly onReview?: (record: ReviewRecord) => void;
  readonly onRefusal?: (refusal: Refusal) => void;
  readonly timeouts?: Partial<Timeouts>;
}

export interface WebhookServer {
  /** Resolves to the port. With no host it binds every address. */
  listen(port: number, host?: string): Promise<number>;
  /** New connections get this certificate. */
  setKeyPair(keyPair: KeyPair): void;
  /** Stays open for `delayMs` while unready, so that traffic can move away; then finishes what is in flight. */
  close(delayMs?: number): Promise<void>;
}

function secureContextOf({ cert, key }: KeyPair, clientCa: string | undefined): HttpsOptions {
  // No session is resumed. It would skip both sides' certificate checks, and the API server never asks for it.
  return { cert, key, ca: clientCa, minVersion: 'TLSv1.2', secureOptions: constants.SSL_OP_NO_TICKET };
}

function createApp(
  options: ServerOptions,
  timeouts: Timeouts,
  responder: Responder,
  log: ServerLog,
): ReturnType<typeof createRouter> {
  const needsClientCertificate = options.clientCa !== undefined;
  const onReview = (record: ReviewRecord): void => {
    log.review(record);
    try {
      options.onReview?.(record);
    } catch (error) {
      options.log.error({ cause: messageOf(error) }, 'onReview failed');
    }
  };
  const app = createRouter({
    https: {
      ...secureContextOf(options.keyPair, options.clientCa),
      requestCert: needsClientCertificate,
      // The kubelet's probes have no certificate.
      rejectUnauthorized: false,
      handshakeTimeout: timeouts.handshakeMs,
      connectionsCheckingInterval: Math.ceil(timeouts.requestMs / 30),
    },
    routes: options.routes,
    reviews: new ReviewEndpoint({ responder, needsClientCertificate, onReview }),
    responder,
    unreadyReason: () => (responder.closing ? 'shutting down' : options.unreadyReason?.()),
  });
  Object.assign(app.server, {
    keepAliveTimeout: timeouts.idleMs,
    headersTimeout: timeouts.requestMs,
    requestTimeout: timeouts.requestMs,
    // A caller that has finished sending still gets its answer.
    httpAllowHalfOpen: true,
  });
  app.server.on('tlsClientError', (error) => log.handshakeFailure(error));
  return app;
}

export function createServer(options: ServerOptions): WebhookServer {
  const timeouts = { ...TIMEOUTS, ...options.timeouts };
  const log = new ServerLog(options.log);
  const responder = new Responder((refusal) => {
    log.refusal(refusal);
    options.onRefusal?.(refusal);
  });
  const app = createApp(options, timeouts, responder, log);
  const connections = new Connections(app.server, responder, timeouts);
  // The port is not the HTTPS server's own, which can neither answer plain HTTP nor stop accepting without
  // cutting its idle connections.
  const gate = createTcpServer({ noDelay: true, allowHalfOpen: true }, (tcp) => connections.accept(tcp));
  const sweep = setInterval(() => connections.closeStalled(), timeouts.requestMs).unref();
  let closed: Promise<void> | undefined;

  async function drain(delayMs: number): Promise<void> {
    responder.closing = true;
    await sleep(delayMs);
    const idle = setInterval(() => connections.dismissIdle(), timeouts.lingerMs);
    const deadline = setTimeout(() => connections.dismissAll(), timeouts.drainMs);
    await once(gate.close(), 'close');
    clearInterval(idle);
    clearInterval(sweep);
    clearTimeout(deadline);
    app.server.close();
  }

  return {
    async listen(port, host) {
      await app.ready();
      const bound = await listen(gate, { port, host, flags: FLAGS });
      gate.on('error', (error) => options.log.error({ cause: error.message }, 'cannot accept a connection'));
      // Starts the clock on slow requests.
      app.server.emit('listening');
      return bound;
    },
    setKeyPair: (keyPair) => app.server.setSecureContext(secureContextOf(keyPair, options.clientCa)),
    close: (delayMs = 0) => (closed ??= drain(delayMs)),
  };
}
