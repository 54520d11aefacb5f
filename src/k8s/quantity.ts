// Kubernetes quantities, as k8s.io/apimachinery reads and writes them.

type SuffixFamily = 'decimal' | 'binary' | 'exponent';

export interface Quantity {
  /** The value in billionths, the finest unit that Kubernetes keeps. */
  readonly nanos: bigint;
  readonly family: SuffixFamily;
  /** The text that was read, where Kubernetes would repeat it in place of the canonical form. */
  readonly written?: string;
}

interface Parts {
  /** Without leading zeros, but never empty. */
  readonly whole: string;
  readonly fraction: string;
  readonly family: SuffixFamily;
  /** A power of 1024 for a binary suffix, and of 10 for the others. */
  readonly power: number;
}

const NANO_DIGITS = 9;
const UNIT = 10n ** BigInt(NANO_DIGITS);
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const BINARY_CAP = (2n ** 63n - 1n) * UNIT;
/** Kubernetes has no such limit, but `1e999999999` must not become a number of a billion digits. */
const MAX_WHOLE_DIGITS = 400;
// One nano divided by 2^60 has 69 decimals, so later digits can only decide whether to round up.
const EXACT_DECIMALS = 69;

export const ZERO: Quantity = { nanos: 0n, family: 'decimal' };
export const ONE: Quantity = { nanos: UNIT, family: 'decimal' };

function readSuffix(suffix: string): Pick<Parts, 'family' | 'power'> | undefined {
  if (DECIMAL_SUFFIXES.includes(suffix)) {
    return { family: 'decimal', power: DECIMAL_SUFFIXES.indexOf(suffix) * 3 - NANO_DIGITS };
  }
  if (BINARY_SUFFIXES.includes(suffix)) return { family: 'binary', power: BINARY_SUFFIXES.indexOf(suffix) };
  const power = /^[eE][+-]?\d+$/.test(suffix) ? Number(suffix.slice(1)) : NaN;
  return Math.abs(power) < 2 ** 31 ? { family: 'exponent', power } : undefined;
}

/** `digits` times 10^`power` times `factor`, in nanos, rounded up. Undefined when it is too large. */
function scale(digits: string, power: number, factor: bigint): bigint | undefined {
  const significant = digits.replace(/^0+/, '');
  if (!significant) return 0n;
  const wholeDigits = significant.length + power;
  if (wholeDigits > MAX_WHOLE_DIGITS) return undefined;
  const kept = Math.max(wholeDigits + EXACT_DECIMALS, 0);
  const remainder = /[1-9]/.test(significant.slice(kept)) ? '1' : '0';
  const exact = BigInt(significant.slice(0, kept).padEnd(kept, '0') + remainder) * factor;
  const nano = 10n ** BigInt(EXACT_DECIMALS + 1 - NANO_DIGITS);
  return (exact + nano - 1n) / nano;
}

function magnitudeOf({ whole, fraction, family, power }: Parts): bigint | undefined {
  if (family !== 'binary') return scale(whole + fraction, power - fraction.length, 1n);
  const nanos = scale(whole + fraction, -fraction.length, 1024n ** BigInt(power));
  return nanos === undefined || nanos > BINARY_CAP ? BINARY_CAP : nanos;
}

/** Kubernetes' quick test for "already canonical". It also passes `+1`, `1.500` and `1E3`. */
function isKeptAsWritten({ whole, fraction, family, power }: Parts): boolean {
  if (family === 'binary') return !fraction && whole.length + power * 3 <= 14 && Number(whole) % 8 !== 0;
  const digits = whole + fraction;
  const exponent = power - fraction.length;
  const fitsInt64 = digits.length <= 18 && exponent >= -NANO_DIGITS;
  return fitsInt64 && exponent % 3 === 0 && whole !== '0' && !digits.endsWith('000');
}

/** Returns undefined if the text is no quantity, or is 10^400 or more. */
export function parseQuantity(text: string): Quantity | undefined {
  const [number = '', sign, whole = '', fraction = ''] = /^([+-]?)0*(\d*)(?:\.(\d*))?/.exec(text) ?? [];
  const suffix = readSuffix(text.slice(number.length));
  if (!text || !suffix) return undefined;
  const parts = { whole: whole || '0', fraction, ...suffix };
  const magnitude = magnitudeOf(parts);
  if (magnitude === undefined) return undefined;
  const isBinaryFraction = parts.family === 'binary' && magnitude > 0n && magnitude < UNIT;
  return {
    nanos: sign === '-' ? -magnitude : magnitude,
    family: isBinaryFraction ? 'decimal' : parts.family,
    written: isKeptAsWritten(parts) ? text : undefined,
  };
}

/** Reads a quantity from JSON, where it is a string or a number. */
export function readQuantity(value: unknown): Quantity | undefined {
  const isScalar = typeof value === 'string' || typeof value === 'number';
  return isScalar ? parseQuantity(`${value}`.trim()) : undefined;
}

/** The sum has the suffix family of the first operand that is not zero. */
export function addQuantities(a: Quantity, b: Quantity): Quantity {
  return { nanos: a.nanos + b.nanos, family: a.nanos === 0n ? b.family : a.family };
}

/** Divides by `base` for as long as nothing is lost. */
function factorOut(value: bigint, base: bigint): { mantissa: bigint; times: number } {
  let [mantissa, times] = [value, 0];
  for (; mantissa % base === 0n; times++) mantissa /= base;
  return { mantissa, times };
}

export function formatQuantity({ nanos, family, written }: Quantity): string {
  if (written !== undefined) return written;
  if (nanos === 0n) return '0';
  if (family === 'binary' && nanos % UNIT === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * UNIT) {
    const { mantissa, times } = factorOut(nanos / UNIT, 1024n);
    if (times < BINARY_SUFFIXES.length) return `${mantissa}${BINARY_SUFFIXES[times]}`;
  }
  const { mantissa, times } = factorOut(nanos, 1000n);
  const power = times * 3 - NANO_DIGITS;
  // Past the last suffix, Kubernetes drops the magnitude and writes 1000E as 1. An exponent keeps it.
  const suffix = family === 'exponent' && power !== 0 ? undefined : DECIMAL_SUFFIXES[times];
  return `${mantissa}${suffix ?? `e${power}`}`;
}
