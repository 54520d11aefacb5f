import { METHODS, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Server, ServerOptions } from 'node:https';
import { fastify, type FastifyInstance, type FastifyReply } from 'fastify';
import { REFUSALS, type HttpReply } from './refusals.js';
import type { Responder } from './responder.js';
import type { ReviewEndpoint } from './review-endpoint.js';
import type { Route } from './routes.js';

export interface RouterOptions {
  readonly https: ServerOptions;
  readonly routes: readonly Route[];
  readonly reviews: ReviewEndpoint;
  readonly responder: Responder;
  readonly unreadyReason: () => string | undefined;
}

function healthReply(problem?: string): HttpReply {
  const headers = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
  return { code: problem === undefined ? 200 : 503, headers, body: problem ?? 'ok' };
}

/** The Responder writes the reply, since Fastify would close the connection on a body that it has not read. */
function raw(handle: (request: IncomingMessage, response: ServerResponse) => void) {
  return (request: { raw: IncomingMessage }, reply: Pick<FastifyReply, 'hijack' | 'raw'>): void => {
    reply.hijack();
    handle(request.raw, reply.raw);
  };
}

/** In place of Fastify's compilers, which would load Ajv. */
function noSchemas(): never {
  throw new Error('routes have no schemas: each webhook decodes its own object');
}

export function createRouter(options: RouterOptions): FastifyInstance<Server> {
  const { responder, reviews } = options;
  const app = fastify({
    https: options.https,
    exposeHeadRoutes: false,
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
    routerOptions: { querystringParser: () => ({}) },
    frameworkErrors: (_error, _request, reply) => responder.refuse(reply.raw, REFUSALS.badUrl),
    // Connections answers these.
    clientErrorHandler: () => undefined,
  });
  // Fastify is to parse no body: it has answers of its own for some methods, content types and JSON keys.
  for (const method of METHODS) app.addHttpMethod(method, { hasBody: false, overrideExisting: true });

  const checks = { '/healthz': () => undefined, '/readyz': options.unreadyReason };
  for (const [path, problem] of Object.entries(checks)) {
    const handler = raw((_request, response) => responder.send(response, healthReply(problem())));
    app.all(path, handler).all(`${path}/`, handler);
  }
  for (const route of options.routes) {
    const handler = raw((request, response) => reviews.handle(route, request, response));
    for (const path of route.paths) app.all(path, handler);
  }
  return app.setNotFoundHandler(
    raw((_request, response) => responder.refuse(response, REFUSALS.unknownPath)),
  );
}
