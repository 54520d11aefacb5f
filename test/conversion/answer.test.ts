import t from 'tap';
import { answerConversion } from '../../src/conversion/answer.js';

const reviewOf = (objects: string) =>
  `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"u","objects":[${objects}]}}`;
const answer = (body: string, convert = (object: any) => object) =>
  answerConversion(Buffer.from(body), convert);

t.test('64-bit integers come back as they were sent', async (t) => {
  const object =
    '{"a":9007199254740993,"b":[-9223372036854775807,0.12345678901234566],"c":"\\":9007199254740993"}';
  t.ok(answer(reviewOf(object)).body.includes(`"convertedObjects":[${object}]`));
});

t.test('a failure names the object, and returns none', async (t) => {
  const { code, body, failure } = answer(reviewOf('{"metadata":{"name":"n"}}'), () => {
    throw new Error('no way');
  });
  const message = 'cannot convert "n" (request.objects[0]): no way';
  t.strictSame([code, failure], [200, message]);
  t.strictSame(JSON.parse(body).response, { uid: 'u', result: { metadata: {}, status: 'Failure', message } });
  t.equal(answer(reviewOf('{},null')).failure, 'request.objects[1] is not an object');
});

t.test('an object too deep to encode fails the review, not the process', async (t) => {
  const { code, body } = answer(reviewOf(`{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}`));
  t.strictSame([code, JSON.parse(body).response.result.status], [200, 'Failure']);
});

t.test('a body that is no ConversionReview gets 400 and the reason', async (t) => {
  const bodies = {
    '': /empty/,
    '[]': /expected an object, got an array/,
    '{"kind":"AdmissionReview","request":{}}': /kind: expected ConversionReview/,
    '{"request":{"objects":1}}': /request\.objects: expected an array/,
  };
  for (const [text, body] of Object.entries(bodies)) t.match(answer(text), { code: 400, body });
});
