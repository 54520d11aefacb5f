import type { IncomingMessage, ServerResponse } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { answerReview, type Answer } from '../admission/answer.js';
import { parsedSize } from '../admission/body.js';
import { encodeResponse } from '../admission/response.js';
import { deny } from '../admission/verdict.js';
import { BodyReader } from './body-reader.js';
import { expectGarbage } from './garbage.js';
import { MAX_WAITING_BYTES, SMALL_BODY_BYTES, WAITING_RESERVE_BYTES } from './limits.js';
import { REFUSALS } from './refusals.js';
import type { Responder } from './responder.js';
import type { ReviewRecord, Route } from './routes.js';

const JSON_TYPE = /^application\/json[ \t]*(;|$)/i;
const JSON_HEADERS = { 'content-type': 'application/json' };
// A request, its reply and a handler's promises, however small the body.
const EXCHANGE_BYTES = 8192;

interface Call {
  readonly route: Route;
  readonly path: string;
  readonly response: ServerResponse;
  readonly startedAt: number;
}

export interface ReviewEndpointOptions {
  readonly responder: Responder;
  readonly needsClientCertificate: boolean;
  readonly onReview: (record: ReviewRecord) => void;
}

function pathOf(url = ''): string {
  const query = url.indexOf('?');
  return query < 0 ? url : url.slice(0, query);
}

/** Takes a call to a webhook's path, by any method, from its headers to its reply. */
export class ReviewEndpoint {
  private readonly bodies = new BodyReader();
  /** Held by the reviews whose handlers are waiting for the cluster. */
  private waitingBytes = 0;

  constructor(private readonly options: ReviewEndpointOptions) {}

  handle(route: Route, request: IncomingMessage, response: ServerResponse): void {
    const { responder, needsClientCertificate } = this.options;
    if (needsClientCertificate && !(request.socket as TLSSocket).authorized) {
      return responder.refuse(response, REFUSALS.noClientCertificate);
    }
    const call = { route, path: pathOf(request.url), response, startedAt: performance.now() };
    const type = request.headers['content-type'] ?? '';
    if (!JSON_TYPE.test(type)) {
      return this.reply(call, { verdict: deny(400, `contentType=${type}, expected application/json`) });
    }
    this.bodies.read(request, (body) => {
      // A caller that has been told to retry must not be charged for this attempt too.
      if (!request.socket.writable) return;
      if (!Buffer.isBuffer(body)) responder.refuse(response, body);
      else if (this.hasRoomFor(body)) this.review(call, body);
      else responder.refuse(response, REFUSALS.tooManyBytes);
    });
  }

  private hasRoomFor(body: Buffer): boolean {
    if (body.length <= SMALL_BODY_BYTES) return this.waitingBytes < MAX_WAITING_BYTES + WAITING_RESERVE_BYTES;
    return this.waitingBytes === 0 || this.waitingBytes + parsedSize(body) <= MAX_WAITING_BYTES;
  }

  private review(call: Call, body: Buffer): void {
    if (body.length > SMALL_BODY_BYTES) expectGarbage(parsedSize(body));
    let signal: AbortSignal | undefined;
    const answer = answerReview(body, call.route.handlerFor(call.path), {
      get signal() {
        return (signal ??= AbortSignal.timeout(8000));
      },
    });
    if (!(answer instanceof Promise)) return this.reply(call, answer);
    const size = EXCHANGE_BYTES + parsedSize(body);
    this.waitingBytes += size;
    void answer.then((settled) => {
      this.waitingBytes -= size;
      this.reply(call, settled);
    });
  }

  private reply({ route, response, startedAt }: Call, { verdict, envelope, request }: Answer): void {
    const { responder, onReview } = this.options;
    responder.send(response, { code: 200, headers: JSON_HEADERS, body: encodeResponse(verdict, envelope) });
    onReview({ webhook: route.id, request, verdict, seconds: (performance.now() - startedAt) / 1000 });
  }
}
