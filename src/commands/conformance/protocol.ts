// The rows of the wire protocol, as checks. docs/conformance.md lists them.
import { type FamilyName, webhooksOf } from '../../webhooks/index.js';
import type { Case } from './cases.js';
import { familyOf, versionConflict, type Check, type Selection } from './check.js';
import { compareReply, expectCrash, expectDecision, expectSame, type ExpectedServer } from './compare.js';
import { decisionOf, excerpt, httpReplyOf, Mismatch, reviewReplyOf } from './reply.js';
import { post, reviewFor, type Review } from './request.js';
import type { Call, Reply } from './target.js';

type Row = Omit<Check, 'suite'>;
type Verify = Check['verify'];

const BODY_LIMIT = 8 * 1024 * 1024;
const NOT_RECORDED = "the original's answer was not recorded";

function expectRefusal(reply: Reply, naming = ''): void {
  const decision = decisionOf(reviewReplyOf(reply));
  expectDecision({ allowed: false, code: 400 }, decision);
  if (!decision.message) throw new Mismatch('the denial gives no reason');
  if (!decision.message.includes(naming)) {
    throw new Mismatch(`the denial should name "${naming}": ${excerpt(decision.message)}`);
  }
}

function refusesContentType(value: string): Verify {
  const message = `contentType=${value}, expected application/json`;
  return (reply) => expectDecision({ allowed: false, code: 400, message }, decisionOf(reviewReplyOf(reply)));
}

function expectLimitNamed(reply: Reply): void {
  const { text } = httpReplyOf(reply);
  if (!/8 ?MiB|8388608/.test(text))
    throw new Mismatch(`expected a refusal that names the limit: ${excerpt(text)}`);
  if (httpReplyOf(reply).status === 413) return;
  expectDecision({ allowed: false }, decisionOf(reviewReplyOf(reply)));
}

function malformedRows(family: FamilyName, path: string, server: ExpectedServer): Row[] {
  const isOriginal = server === 'original';
  const envelope = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
  const incomplete = (name: string, body: string | object, naming?: string): Row => ({
    name,
    call: post(path, body),
    skip: isOriginal && family !== 'kubefed' ? NOT_RECORDED : undefined,
    verify: isOriginal ? expectCrash : (reply) => expectRefusal(reply, naming),
  });
  return [
    { name: 'GET with no Content-Type', call: { method: 'GET', path }, verify: refusesContentType('') },
    {
      name: 'Content-Type that is not JSON',
      call: { ...post(path, {}), contentType: 'text/plain' },
      verify: refusesContentType('text/plain'),
    },
    {
      name: 'body that is not JSON',
      call: post(path, '{"apiVersion":'),
      verify: (reply) => expectRefusal(reply),
    },
    incomplete('empty body', ''),
    incomplete('empty object', {}, 'request'),
    incomplete('review with no request', envelope, 'request'),
    {
      name: 'field of the wrong type',
      call: post(path, { ...envelope, request: { uid: 'wrong-type', operation: 7, dryRun: true } }),
      verify: (reply) => expectRefusal(reply, isOriginal ? '' : 'operation'),
    },
  ];
}

/** Other ways to send a recorded case, which must not change its answer. */
function variantRows(sample: Case, server: ExpectedServer): Row[] {
  const isOriginal = server === 'original';
  const review = reviewFor(sample);
  const withRequest = (fields: object): Review => ({ ...review, request: { ...review.request, ...fields } });
  const row = (name: string, sent: Review, call: Partial<Call> = {}, verify?: Verify): Row => ({
    name,
    call: { ...post(sample.path, sent), ...call },
    verify: verify ?? ((reply) => compareReply(sample, server, sent, reply)),
  });
  const contentType = 'application/json; charset=utf-8';
  const panicsWithoutDryRun = isOriginal && familyOf(sample) === 'kubefed';
  const unknownFields = { ...withRequest({ futureField: { a: 1 } }), futureField: true };
  return [
    row('v1beta1 review', { ...review, apiVersion: 'admission.k8s.io/v1beta1' }),
    row(
      'JSON with a charset',
      review,
      { contentType },
      isOriginal ? refusesContentType(contentType) : undefined,
    ),
    row('no dryRun', withRequest({ dryRun: undefined }), {}, panicsWithoutDryRun ? expectCrash : undefined),
    row('null and absent fields', withRequest({ subResource: null, options: null, userInfo: undefined })),
    row('unknown fields', unknownFields),
    row(
      'body over 8 MiB',
      withRequest({ padding: 'x'.repeat(BODY_LIMIT) }),
      { mayBeCutShort: true },
      isOriginal ? undefined : expectLimitNamed,
    ),
  ];
}

function serverRows({ expect, webhooks }: Selection): Row[] {
  const readiness = ['/readyz', '/readyz/'].map((path): Row => ({
    name: path,
    call: { method: 'GET', path },
    skip: expect === 'original' && !webhooks.includes('kubefed') ? NOT_RECORDED : undefined,
    verify(reply) {
      const { status, text } = httpReplyOf(reply);
      expectSame('the server is not ready', { status: 200, body: 'ok' }, { status, body: text.trim() });
    },
  }));
  const unknownPath: Row = {
    name: 'unknown path',
    call: post('/no-such-webhook', {}),
    verify: (reply) =>
      expectSame('expected HTTP 404', { status: 404 }, { status: httpReplyOf(reply).status }),
  };
  return [unknownPath, ...readiness];
}

export function protocolChecks(recorded: readonly Case[], selection: Selection): Check[] {
  // A denial, so that the row with no dryRun cannot make the server write anything.
  const isSample = (subject: Case): boolean =>
    !subject.cluster.length &&
    !subject.expect.allowed &&
    !subject.original &&
    !versionConflict(subject, selection);
  const familyRows = selection.webhooks.flatMap((family) => {
    const sample = recorded.find((subject) => familyOf(subject) === family && isSample(subject));
    const path = webhooksOf([family])[0]?.path ?? '';
    const variants = sample ? variantRows(sample, selection.expect) : [];
    const rows = [...malformedRows(family, path, selection.expect), ...variants];
    return rows.map((row) => ({ ...row, name: `${family}: ${row.name}` }));
  });
  return [...serverRows(selection), ...familyRows].map((row) => ({ ...row, suite: 'protocol' }));
}
