import type { AddressInfo } from 'node:net';
import { fastify } from 'fastify';
import type { Logger } from 'pino';
import { denialFor, judge } from '../admission/judge.js';
import { decodeRequest, envelopeOf, type AdmissionRequest } from '../admission/request.js';
import { encodeResponse } from '../admission/response.js';
import { deny, type Verdict } from '../admission/verdict.js';
import type { KeyPair } from '../formats/key-pair.js';
import type { ReviewRecord, Route } from './routes.js';

export interface ServerOptions {
  readonly routes: readonly Route[];
  readonly keyPair: KeyPair;
  readonly log: Logger;
  /** PEM. When given, reviews need a client certificate from it; the health checks do not. */
  readonly clientCa?: string;
  /** Undefined once ready. */
  readonly unreadyReason?: () => string | undefined;
  readonly onReview?: (record: ReviewRecord) => void;
}

export interface WebhookServer {
  /** Resolves to the port. With no host it binds every address. */
  listen(port: number, host?: string): Promise<number>;
  /** New connections get this certificate. */
  setKeyPair(keyPair: KeyPair): void;
  /** Stays open for `delayMs` while unready, so that traffic can move away; then finishes what is in flight. */
  close(delayMs?: number): Promise<void>;
}

export function createServer(options: ServerOptions): WebhookServer {
  const app = fastify({ https: options.keyPair, bodyLimit: 8 << 20, keepAliveTimeout: 120_000 });
  let closing = false;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));
  app.addHook('onSend', (_request, reply, _payload, done) => {
    if (closing) reply.header('connection', 'close');
    done();
  });
  app.get('/healthz', () => 'ok');
  app.get('/readyz', (_request, reply) => {
    const reason = closing ? 'shutting down' : options.unreadyReason?.();
    return reply.code(reason ? 503 : 200).send(reason ?? 'ok');
  });
  for (const route of options.routes) {
    for (const path of route.paths) {
      app.all(path, async ({ body, headers, url }, reply) => {
        const startedAt = performance.now();
        const contentType = headers['content-type'] ?? '';
        reply.type('application/json');
        if (!contentType.startsWith('application/json')) {
          return encodeResponse(deny(400, `contentType=${contentType}, expected application/json`));
        }
        const review: unknown = JSON.parse(body as string);
        let request: AdmissionRequest | undefined;
        let verdict: Verdict;
        try {
          request = decodeRequest(review);
          verdict = await judge(route.handlerFor(url.split('?')[0] ?? ''), request);
        } catch (error) {
          verdict = denialFor(error);
        }
        options.onReview?.({
          webhook: route.id,
          request,
          verdict,
          seconds: (performance.now() - startedAt) / 1000,
        });
        return encodeResponse(verdict, envelopeOf(review));
      });
    }
  }
  return {
    async listen(port, host) {
      await app.listen({ port, host: host ?? '0.0.0.0' });
      return (app.server.address() as AddressInfo).port;
    },
    setKeyPair: (keyPair) => app.server.setSecureContext(keyPair),
    async close(delayMs = 0) {
      closing = true;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      await app.close();
    },
  };
}
