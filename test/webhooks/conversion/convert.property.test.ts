import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { answerConversion } from '../../../src/conversion/answer.js';
import { convertNotification } from '../../../src/webhooks/conversion/convert.js';
import { check } from '../../support/property.js';
import { ALL_CASES, placesIn } from '../../support/recorded-cases.js';

const [OLD, NEW] = ['types.kubefed.io/v1beta1', 'types.kubefed.io/v1beta2'];
const oldObjects = ALL_CASES.filter(({ expect }) => expect.status === 'Success')
  .flatMap(({ objects }) => objects)
  .filter(({ apiVersion, spec }) => apiVersion === OLD && spec.template.spec);

function convert(object: unknown, desiredAPIVersion: string) {
  const review = { request: { uid: 'u', desiredAPIVersion, objects: [object] } };
  const { code, body } = answerConversion(Buffer.from(JSON.stringify(review)), convertNotification);
  assert.equal(code, 200);
  return JSON.parse(body).response;
}

await check(
  t,
  'a v1beta1 object survives the round trip, whichever of its fields are absent',
  fc.property(
    fc.constantFrom(...oldObjects),
    fc.array(fc.noBias(fc.nat()), { maxLength: 5 }),
    (sample, picks) => {
      const object = structuredClone(sample);
      const places = placesIn(object.spec.template.spec).filter(([holder]) => !Array.isArray(holder));
      for (const [holder, key] of places.length ? picks.map((pick) => places[pick % places.length]) : [])
        delete holder[key];
      const [converted] = convert(object, NEW).convertedObjects;
      assert.deepEqual(convert(converted, OLD).convertedObjects, [object]);
    },
  ),
);

const samples = oldObjects.flatMap((object) => [object, convert(object, NEW).convertedObjects[0]]);
await check(
  t,
  'any JSON anywhere is either converted with the rest untouched, or refused by the name of its field',
  fc.property(
    fc.constantFrom(...samples),
    fc.noBias(fc.nat()),
    fc.jsonValue({ maxDepth: 2 }),
    (sample, pick, value) => {
      const object = structuredClone(sample);
      const places = placesIn(object);
      const [holder, key] = places[pick % places.length];
      holder[key] = JSON.parse(JSON.stringify(value));
      const { result, convertedObjects } = convert(object, sample.apiVersion === OLD ? NEW : OLD);
      if (result.status === 'Failure')
        return assert.match(result.message, /: (object\b.*: expected|unknown (kind|apiVersion))/);
      const rest = ({ metadata, status, spec }: any) => [metadata, status, spec?.placement, spec?.overrides];
      assert.deepEqual(rest(convertedObjects[0]), rest(object));
    },
  ),
  1000,
);
