// Reads a reply as the API server does.
import jsonPatch from 'fast-json-patch';
import * as z from 'zod';
import { decode } from '../../k8s/decode.js';
import { messageOf } from '../../output/errors.js';
import { isJsonObject, nestsDeeperThan, type JsonObject } from '../../k8s/json.js';
import type { Review } from './request.js';
import type { HttpReply, Reply } from './target.js';

const MAX_PATCH_DEPTH = 200;

/** The server did not answer as it should. */
export class Mismatch extends Error {
  override readonly name: string = 'Mismatch';

  constructor(
    message: string,
    readonly diff: readonly string[] = [],
  ) {
    super(message);
  }
}

const text = z.string().nullish();
const replySchema = z.object({
  apiVersion: text,
  kind: text,
  response: z.object({
    uid: text,
    allowed: z.boolean().nullish(),
    status: z.object({ code: z.int().nullish(), message: text, reason: text }).nullish(),
    patch: text,
    patchType: text,
    warnings: z.array(z.string()).nullish(),
  }),
});

export type ReviewReply = z.output<typeof replySchema>;

export function httpReplyOf(reply: Reply): HttpReply {
  if (!('fault' in reply)) return reply;
  throw new Mismatch(reply.fault === 'dropped' ? `the connection was dropped: ${reply.cause}` : reply.cause);
}

export const excerpt = (body: string): string => JSON.stringify(body.trim().slice(0, 200));

export function reviewReplyOf(reply: Reply): ReviewReply {
  const { status, text: body } = httpReplyOf(reply);
  if (status < 200 || status > 206) {
    throw new Mismatch(`HTTP ${status}, which the API server takes for a failed call: ${excerpt(body)}`);
  }
  try {
    return decode(replySchema, JSON.parse(body), 'reply');
  } catch (error) {
    const cause = error instanceof SyntaxError ? `it is not JSON: ${excerpt(body)}` : messageOf(error);
    throw new Mismatch(`the reply is no AdmissionReview: ${cause}`);
  }
}

/** As the API server shows it to the user. */
export function decisionOf({ response }: ReviewReply): { allowed: boolean; code?: number; message?: string } {
  if (response.allowed) return { allowed: true };
  const { code, message, reason } = response.status ?? {};
  return { allowed: false, code: Math.max(code ?? 0, 400), message: message || (reason ?? '') };
}

export function checkEnvelope({ apiVersion, kind, response }: ReviewReply, sent: Review): void {
  if (response.uid !== sent.request.uid) {
    const diff = [`- uid: "${sent.request.uid}"`, `+ uid: ${excerpt(response.uid ?? '')}`];
    throw new Mismatch("the reply does not repeat the request's uid", diff);
  }
  if (sent.apiVersion.endsWith('beta1')) return;
  if (apiVersion !== sent.apiVersion || kind !== sent.kind) {
    throw new Mismatch(`the reply must have apiVersion ${sent.apiVersion} and kind ${sent.kind}`);
  }
  if (response.patch ? response.patchType !== 'JSONPatch' : response.patchType) {
    throw new Mismatch('patch and patchType: JSONPatch must come together');
  }
}

function operationsOf(patch: string): jsonPatch.Operation[] {
  const bytes = Buffer.from(patch, 'base64');
  if (bytes.toString('base64') !== patch.replace(/[\r\n]/g, '')) throw new Error('it is not base64');
  const operations: unknown = JSON.parse(bytes.toString());
  if (!Array.isArray(operations)) throw new Error('it is not a list of operations');
  if (nestsDeeperThan(operations, MAX_PATCH_DEPTH)) throw new Error('it is nested too deeply');
  return operations as jsonPatch.Operation[];
}

/** The object after the reply's patch. Undefined when there is nothing to apply. */
export function patchedBy({ response }: ReviewReply, object: unknown): JsonObject | undefined {
  if (!response.patch) return undefined;
  try {
    const operations = operationsOf(response.patch);
    if (!operations.length) return undefined;
    const result: unknown = jsonPatch.applyPatch(object, operations, true, false).newDocument;
    if (!isJsonObject(result)) throw new Error('its result is not an object');
    return result;
  } catch (error) {
    throw new Mismatch(`the patch does not apply: ${messageOf(error).split('\n', 1)[0]}`);
  }
}
