import t from 'tap';
import { decode, int64, listOf, struct, text, textThat } from '../../src/k8s/decode.js';
import { poolSchema } from '../../src/webhooks/ippools/pool.js';
import { amountsSchema } from '../../src/webhooks/quota/amounts.js';

t.test('a list is read no further than its first bad item', async (t) => {
  for (const [type, bad, expected] of [
    [text, 7, 'a string'],
    [textThat((value) => value === 'yes', 'expected yes'), 'no', 'yes'],
    [int64, 0.5, 'a 64-bit integer'],
    [amountsSchema, { cpu: 'much' }, 'a quantity'],
  ] as const) {
    let reads = 0;
    const item = {
      get field() {
        reads++;
        return bad;
      },
    };
    const read = () => decode(listOf(struct({ field: type })), [null, ...Array(1000).fill(item)], 'list');
    t.throws(read, new RegExp(`^list\\[1\\]\\.field.*: expected ${expected}`));
    t.ok(reads < 10, `${expected}: ${reads} reads`);
  }
});

t.test("a pool's other labels are not read", async (t) => {
  let reads = 0;
  const labels = {};
  for (let index = 0; index < 1000; index++)
    Object.defineProperty(labels, `label-${index}`, { enumerable: true, get: () => ++reads });
  t.equal(decode(poolSchema, { metadata: { labels } }, 'object').hasDefaultLabel, false);
  t.equal(reads, 0);
});
