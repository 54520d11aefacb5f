import { diffLines } from '../../output/diff.js';
import { isJsonObject, type JsonObject } from '../../k8s/json.js';
import { webhookAt } from '../../webhooks/index.js';
import type { Answer, Case, Expectation } from './cases.js';
import { checkEnvelope, decisionOf, httpReplyOf, Mismatch, patchedBy, reviewReplyOf } from './reply.js';
import type { Review } from './request.js';
import type { Reply } from './target.js';

export type ExpectedServer = 'ks-admission' | 'original';

export function expectSame(summary: string, expected: unknown, actual: unknown): void {
  const diff = diffLines(expected, actual);
  if (diff.length) throw new Mismatch(summary, diff);
}

export function expectCrash(reply: Reply): void {
  if ('fault' in reply && reply.fault === 'dropped') return;
  throw new Mismatch(`expected the connection to be dropped, got HTTP ${httpReplyOf(reply).status}`);
}

/** Of a denial, only what `expected` states is compared. */
export function expectDecision(expected: Answer, actual: Omit<Answer, 'spec'>): void {
  const { allowed, code, message } = expected;
  if (allowed !== actual.allowed) {
    const summary = allowed ? 'denied, but should be admitted' : 'admitted, but should be denied';
    expectSame(summary, { allowed, code, message }, actual);
  }
  if (allowed) return;
  const wanted = { allowed, code: code ?? actual.code, message: message ?? actual.message };
  expectSame('denied, but with another answer', wanted, actual);
}

/** Without the spec, and the zero values that a round trip through Go's types adds. */
function outsideSpec(object: JsonObject): JsonObject {
  const { metadata, status } = object;
  return {
    ...object,
    spec: undefined,
    metadata: isJsonObject(metadata)
      ? { ...metadata, creationTimestamp: metadata.creationTimestamp ?? undefined }
      : metadata,
    status: isJsonObject(status) && !Object.keys(status).length ? undefined : status,
  };
}

function expectPatch(subject: Case, expected: Answer, server: ExpectedServer, patched?: JsonObject): void {
  const object: JsonObject = subject.object ?? {};
  const result = patched ?? object;
  // The original's patches are a round trip through its types, so only their effect on the spec was recorded.
  const isExact = server !== 'original';
  if (expected.spec === undefined && patched && isExact) {
    throw new Mismatch('expected no patch', diffLines(object, patched));
  }
  expectSame('the patch gives another spec', { spec: expected.spec ?? object.spec }, { spec: result.spec });
  if (isExact && webhookAt(subject.path)) {
    expectSame('the patch changes more than the spec', outsideSpec(object), outsideSpec(result));
  }
}

/** Throws a Mismatch unless `reply` is the right answer to the case, which was sent as `sent`. */
export function compareReply(subject: Case, server: ExpectedServer, sent: Review, reply: Reply): void {
  const expected: Expectation = (server === 'original' && subject.original) || subject.expect;
  if ('crash' in expected) return expectCrash(reply);

  const review = reviewReplyOf(reply);
  checkEnvelope(review, sent);
  if (review.response.patch && webhookAt(subject.path)?.type === 'validating') {
    throw new Mismatch('a validating webhook must not return a patch');
  }
  expectDecision(subject.compare ? { ...expected, message: undefined } : expected, decisionOf(review));
  if (expected.allowed) expectPatch(subject, expected, server, patchedBy(review, subject.object));
}
