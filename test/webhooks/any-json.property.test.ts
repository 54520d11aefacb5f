import assert from 'node:assert/strict';
import { Agent } from 'node:https';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { denialFor } from '../../src/admission/verdict.js';
import { OfflineCluster } from '../../src/webhooks/offline.js';
import { KUBEFED_VERSIONS } from '../../src/webhooks/kubefed/versions.js';
import { pathsOf, WEBHOOKS } from '../../src/webhooks/index.js';
import { request } from '../support/network.js';
import { check } from '../support/property.js';
import { placesIn, RECORDED_CASES, reviewOf } from '../support/recorded-cases.js';
import { startServer } from '../support/server.js';

const AWKWARD = [
  null,
  '',
  0,
  -1,
  1.5,
  1e300,
  true,
  [],
  [null],
  [[]],
  {},
  '__proto__',
  'constructor',
  '\ud800',
];
const anyJson = fc.oneof(
  fc.constantFrom<unknown>(...AWKWARD),
  fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }),
);
const edits = fc.array(
  fc.record({ place: fc.noBias(fc.nat()), value: fc.option(anyJson, { nil: undefined }) }),
  {
    minLength: 1,
    maxLength: 3,
  },
);

/** Replaces or removes values anywhere in the review, but mostly in its objects. */
function mutated(review: any, changes: { place: number; value: unknown }[]) {
  const copy = structuredClone(review);
  const inObjects = [...placesIn(copy.request.object), ...placesIn(copy.request.oldObject)];
  const places = [...placesIn(copy), ...inObjects, ...inObjects];
  for (const { place, value } of changes) {
    const [holder, key] = places[place % places.length];
    holder[key] = value;
  }
  return copy;
}

function assertWellFormed(reply: { status: number; text: string }, sent: any, mayPatch: boolean) {
  assert.equal(reply.status, 200);
  const { kind, apiVersion, response } = JSON.parse(reply.text);
  assert.equal(kind, 'AdmissionReview');
  assert.match(apiVersion, /^admission\.k8s\.io\/v1(beta1)?$/);
  assert.equal(response.uid, typeof sent?.request?.uid === 'string' ? sent.request.uid : '');
  assert.equal(typeof response.allowed, 'boolean');
  if (!response.allowed) {
    assert.ok(response.status.code >= 400 && response.status.message, reply.text);
    // Some originals deny with code 500, so a fault of ours shows by its text.
    assert.ok(!response.status.message.startsWith(denialFor(new Error('')).message), reply.text);
  }
  assert.equal(response.patchType, response.patch && 'JSONPatch');
  if (!response.patch) return;
  assert.ok(mayPatch && response.allowed);
  jsonPatch.applyPatch(
    sent.request.object,
    JSON.parse(Buffer.from(response.patch, 'base64').toString()),
    true,
  );
}

for (const webhook of WEBHOOKS) {
  t.test(webhook.id, async (t) => {
    let cluster = new OfflineCluster([]);
    const current = new Proxy(cluster, { get: (_, key) => Reflect.get(cluster, key) });
    const { url, ca } = await startServer(t, current);
    const agent = new Agent({ keepAlive: true, ca });
    t.teardown(() => agent.destroy());

    async function post(path: string, review: unknown) {
      const body = JSON.stringify(review);
      const reply = await request(url + path, {
        agent,
        headers: { 'content-type': 'application/json' },
        body,
      });
      assertWellFormed(reply, JSON.parse(body), webhook.type === 'mutating');
    }

    const paths = fc.constantFrom(...pathsOf(webhook));
    await check(t, 'any JSON as the body', fc.asyncProperty(paths, anyJson, post), 60);

    const cases = fc.constantFrom(...RECORDED_CASES.filter(({ path }) => pathsOf(webhook).includes(path)));
    const versions = fc.constantFrom(...KUBEFED_VERSIONS);
    await check(
      t,
      'any JSON within a recorded review',
      fc.asyncProperty(paths, cases, versions, edits, (path, recorded, kubefedVersion, changes) => {
        cluster = new OfflineCluster(recorded.cluster ?? [], { kubefedVersion });
        return post(path, mutated(reviewOf(recorded), changes));
      }),
    );
  });
}
