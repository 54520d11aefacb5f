import t from 'tap';
import * as z from 'zod';
import { decode, decodeObject } from '../../src/k8s/decode.js';

t.test('decoding stops at the first bad item of a list', async (t) => {
  let reads = 0;
  const item = {
    get name() {
      return ++reads;
    },
  };
  const schema = z.object({ gates: z.array(z.object({ name: z.string().nullish() }).nullish()).nullish() });
  t.throws(() => decode(schema, { gates: [null, ...Array(1000).fill(item)] }, 'object'), {
    name: 'DecodeError',
    message: 'object.gates[1].name: expected a string, got a number',
  });
  t.ok(reads < 10, `${reads} reads`);
});

t.throws(() => decodeObject(z.unknown(), null, 'oldObject'), /request.oldObject is missing/);
