import fc from 'fast-check';
import t from 'tap';
import { answerReview } from '../../src/admission/answer.js';
import { countValues } from '../../src/k8s/json-body.js';
import { MAX_MESSAGE_LENGTH } from '../../src/admission/response.js';
import { OfflineCluster } from '../../src/webhooks/offline.js';
import { WEBHOOKS } from '../../src/webhooks/index.js';
import type { Webhook } from '../../src/webhooks/family.js';
import { check } from '../support/property.js';

const json = fc.jsonValue({ stringUnit: fc.constantFrom(...'a"\\,[{é😀\n') });

async function replyTo(body: Buffer, webhook: Webhook) {
  const cluster = new OfflineCluster([]);
  const call = { body, contentType: 'application/json', signal: new AbortController().signal };
  const { reply } = await answerReview(call, (request) => webhook.review(request, cluster));
  return JSON.parse(reply).response;
}

/** An admission, or a denial that blames the request: a 500 would be a fault of ours. */
const isWellFormed = ({ uid, allowed, status }: any) =>
  typeof uid === 'string' &&
  (allowed === true ||
    (status.code >= 400 &&
      status.code < 500 &&
      status.message &&
      status.message.length <= MAX_MESSAGE_LENGTH));

t.test('any body gets a well-formed answer', async (t) => {
  const body = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.oneof(json, fc.record({ request: json })).map((value) => Buffer.from(JSON.stringify(value))),
  );
  await check(
    t,
    'bytes and JSON',
    fc.asyncProperty(
      body,
      fc.constantFrom(...WEBHOOKS),
      async (bytes, webhook) => !!isWellFormed(await replyTo(bytes, webhook)),
    ),
  );
});

t.test('any object gets a well-formed answer with its uid', async (t) => {
  const object = fc.oneof(
    json,
    fc.record({ metadata: json, spec: json, status: json }, { requiredKeys: [] }),
  );
  for (const webhook of WEBHOOKS) {
    const { group, version, kind, plural: resource } = webhook.resource;
    const request = fc.record({
      uid: fc.string(),
      operation: fc.constantFrom(...webhook.operations),
      object,
      oldObject: object,
    });
    const property = fc.asyncProperty(request, async (fields) => {
      const review = {
        request: { ...fields, kind: { group, version, kind }, resource: { group, version, resource } },
      };
      const response = await replyTo(Buffer.from(JSON.stringify(review)), webhook);
      return !!isWellFormed(response) && response.uid === fields.uid;
    });
    await check(t, webhook.id, property, 150);
  }
});

t.test('values are counted without parsing', async (t) => {
  const count = (value: unknown): number =>
    typeof value === 'object' && value
      ? 3 +
        Math.max(
          1,
          Object.values(value).reduce((sum, item) => sum + count(item), 0),
        )
      : 1;
  await check(
    t,
    'as a walk of the tree counts them',
    fc.property(json, (value) => countValues(Buffer.from(JSON.stringify(value))) === count(value)),
  );
});
