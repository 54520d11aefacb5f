import fc from 'fast-check';
import t from 'tap';
import { addQuantities, formatQuantity, parseQuantity, ZERO } from '../../src/k8s/quantity.js';
import { check } from '../support/property.js';
import { quantityText } from '../support/quantities.js';

const quantity = quantityText.map((text) => parseQuantity(text)!);
const nanosOf = (text: string) => parseQuantity(text)?.nanos;

t.test('quantities', async (t) => {
  await check(
    t,
    'writing one and reading it back loses nothing',
    fc.property(quantity, (each) => nanosOf(formatQuantity(addQuantities(ZERO, each))) === each.nanos),
    2000,
  );
  await check(
    t,
    'a long binary fraction is rounded up to the next billionth',
    fc.property(fc.stringMatching(/^\d{1,120}$/), fc.integer({ min: 1, max: 6 }), (fraction, power) => {
      const exact = BigInt(fraction) * 1024n ** BigInt(power) * 10n ** 9n;
      const divisor = 10n ** BigInt(fraction.length);
      return nanosOf(`0.${fraction}${'KMGTPE'[power - 1]}i`) === (exact + divisor - 1n) / divisor;
    }),
  );
  await check(
    t,
    'any text is refused, or written as something that reads the same',
    fc.property(fc.string({ unit: fc.constantFrom(...'0019.+-eEKikm ') }), (text) => {
      const read = parseQuantity(text);
      return !read || nanosOf(formatQuantity(read)) === read.nanos;
    }),
    2000,
  );
});
