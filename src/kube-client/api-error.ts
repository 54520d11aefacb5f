import { fieldsOf, tryParseJson } from '../k8s/json.js';

/** The API server answered, and refused. The message is its own. */
export class ApiError extends Error {
  override readonly name: string = 'ApiError';

  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `.catch`: a 404 becomes undefined, and any other error is thrown again. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

export function apiErrorOf(status: number, body: string, retryAfter?: string): ApiError {
  // The body may be a proxy's page, or the plain-text 404 of an unknown API group.
  const { message } = fieldsOf(tryParseJson(body));
  const text = typeof message === 'string' ? message : body.trim().slice(0, 200);
  const waitMs = Number(retryAfter) * 1000;
  return new ApiError(status, text || `HTTP ${status}`, waitMs > 0 ? waitMs : undefined);
}
