import fc from 'fast-check';

const digits = (maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...'00001234567895'), minLength: 1, maxLength });

const whole = fc.oneof(
  digits(4),
  digits(22),
  fc.nat(70).map((power) => `${2n ** BigInt(power)}`),
);
const suffix = fc.oneof(
  fc.constantFrom('n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'),
  fc.constantFrom('Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'),
  fc.tuple(fc.constantFrom('e', 'E', 'e+', 'e-', 'e0'), fc.nat(30)).map((parts) => parts.join('')),
);
const number = fc.oneof(
  whole,
  fc.tuple(whole, digits(4)).map((parts) => parts.join('.')),
  digits(12).map((fraction) => `.${fraction}`),
  whole.map((text) => `${text}.`),
);

/** Valid quantities, in every spelling. */
export const quantityText = fc
  .tuple(fc.constantFrom('', '', '', '+', '-'), number, suffix)
  .map((parts) => parts.join(''));

export const NOT_QUANTITIES = [
  '',
  ...'1K|1ki|1mi|1e|1e1.5|1Ki1|1 Gi|0x10|1,5|1.2.3|--1|1ee3|NaN|１'.split('|'),
];
