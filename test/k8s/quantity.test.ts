import t from 'tap';
import { addQuantities, formatQuantity, parseQuantity } from '../../src/k8s/quantity.js';
import { NOT_QUANTITIES } from '../support/quantities.js';

const canonical = (text: string) => formatQuantity(parseQuantity(text)!);
const sum = (...texts: string[]) =>
  formatQuantity(texts.map((text) => parseQuantity(text)!).reduce(addQuantities));

t.test('canonical form', async (t) => {
  const cases = {
    '0.5': '500m',
    '-0.5': '-500m',
    '1024Mi': '1Gi',
    '-1024Mi': '-1Gi',
    '1.5Gi': '1536Mi',
    '0.5Ki': '512',
    '0.0001Ki': '102400u',
    '1000': '1k',
    '129e6': '129e6',
    '1e4': '10e3',
    '0Gi': '0',
    '0.1n': '1n',
    '-0.1n': '-1n',
    '8Ei': '9223372036854775807',
    '9007199254740993': '9007199254740993',
    '1.500': '1.500',
    '1000E': '1e21',
  };
  for (const [text, expected] of Object.entries(cases)) t.equal(canonical(text), expected, text);
});

t.test('sums are exact, in the family of the first operand that is not zero', async (t) => {
  t.equal(sum('0.1', '0.2'), '300m');
  t.equal(sum('3500m', '500m'), '4');
  t.equal(sum('0', '512Mi', '512Mi'), '1Gi');
  t.equal(sum('1Gi', '500M'), '1573741824');
  t.equal(sum('24', '1000Ki', '976'), '1025k');
  t.equal(sum('1Ki', '1m'), '1024001m');
  t.equal(sum('1.500', '0'), '1500m');
});

t.test('what is no quantity', async (t) => {
  for (const text of NOT_QUANTITIES) t.equal(parseQuantity(text), undefined, `"${text}"`);
});

t.test('extreme values stay small', async (t) => {
  const million = (digit: string) => digit.repeat(1_000_000);
  t.equal(parseQuantity('1e399')?.nanos, 10n ** 408n);
  for (const text of ['1e400', '1e999999999', million('9'), `1e${million('9')}`, `${million('0')}x`]) {
    t.equal(parseQuantity(text), undefined, text.slice(0, 12));
  }
  t.equal(canonical('1e-999999999'), '1e-9');
  t.equal(canonical('0e999999999'), '0');
  t.equal(canonical(`${million('9')}Ki`), '9223372036854775807');
  t.equal(canonical(`1.${million('0')}1`), '1000000001n');
  t.equal(canonical(`1${million('0')}e-1000000`), '1');
  t.equal(parseQuantity(`${million('0')}7`)?.nanos, 7_000_000_000n);
});
