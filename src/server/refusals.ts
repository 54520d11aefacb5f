import { MAX_BODY_BYTES, MIB } from './limits.js';

/** An HTTP error. The API server counts it as a failed call, unless it has a Retry-After. */
export interface Refusal {
  /** A Kubernetes status reason. It is also the label in logs and metrics. */
  readonly reason: string;
  readonly code: number;
  readonly message: string;
  readonly retry?: boolean;
}

export const REFUSALS = {
  malformed: { reason: 'BadRequest', code: 400, message: 'the request is not well-formed HTTP/1.1' },
  badUrl: { reason: 'BadRequest', code: 400, message: 'the URL has a malformed percent-escape' },
  plainHttp: { reason: 'BadRequest', code: 400, message: 'this port speaks HTTPS: use https://' },
  tunnel: { reason: 'BadRequest', code: 400, message: 'this is a webhook server, not a proxy' },
  noClientCertificate: {
    reason: 'Unauthorized',
    code: 401,
    message: 'reviews need a client certificate that the CA in --client-ca-file has signed',
  },
  unknownPath: { reason: 'NotFound', code: 404, message: 'no webhook is served at this path' },
  tooSlow: { reason: 'Timeout', code: 408, message: 'the request took too long to arrive' },
  tooLarge: {
    reason: 'RequestEntityTooLarge',
    code: 413,
    message: `the body is over the limit of ${MAX_BODY_BYTES / MIB} MiB (${MAX_BODY_BYTES} bytes)`,
  },
  headersTooLarge: {
    reason: 'RequestEntityTooLarge',
    code: 431,
    message: 'the headers are over the limit of 16 KiB',
  },
  tooManyBytes: {
    reason: 'TooManyRequests',
    code: 429,
    message: 'too many bytes of reviews are in flight: retry',
    retry: true,
  },
  tooManyConnections: {
    reason: 'TooManyRequests',
    code: 429,
    message: 'too many connections are open: retry',
    retry: true,
  },
  internal: { reason: 'InternalError', code: 500, message: 'the server could not answer: see its log' },
  shuttingDown: {
    reason: 'ServiceUnavailable',
    code: 503,
    message: 'this server is shutting down: retry',
    retry: true,
  },
} as const satisfies Record<string, Refusal>;

/** Carries a refusal to the app's error handler. */
export class RefusalError extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

/** Formats a refusal as a Kubernetes Status, whose message the API server passes on to the user. */
export function replyFor({ reason, code, message, retry }: Refusal): {
  code: number;
  headers: object;
  body: string;
} {
  const status = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, code };
  return {
    code,
    headers: { 'content-type': 'application/json', ...(retry && { 'retry-after': '1' }) },
    body: `${JSON.stringify(status)}\n`,
  };
}
