// Go's time.Duration: a signed 64-bit count of nanoseconds.

const MICROSECOND = 1_000n;
const MILLISECOND = 1_000_000n;
const SECOND = 1_000_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const MAX_INT64 = 2n ** 63n - 1n;
const MAX_INT64_DIGITS = 19;

const UNITS = new Map([
  ['ns', 1n],
  ['us', MICROSECOND],
  ['\u00b5s', MICROSECOND],
  ['\u03bcs', MICROSECOND],
  ['ms', MILLISECOND],
  ['s', SECOND],
  ['m', MINUTE],
  ['h', HOUR],
]);

// The groups are leading zeros, whole part, fraction and unit. It always matches, so it never backtracks.
const TERM = /(0*)(\d*)(?:\.(\d*))?([^\d.]*)/y;

/** Go keeps the digits that fit an int64 and scales them in floating point, which decides the last nanosecond. */
function fractionOf(digits: string, unit: bigint): bigint {
  let value = 0n;
  let scale = 1;
  for (const digit of digits) {
    const next = value * 10n + BigInt(digit);
    if (next > MAX_INT64 || scale === Infinity) break;
    value = next;
    scale *= 10;
  }
  return BigInt(Math.trunc(Number(value) * (Number(unit) / scale)));
}

function termValue([, zeros, whole = '', fraction, unitName = '']: RegExpExecArray): bigint | undefined {
  const unit = UNITS.get(unitName);
  if (!unit || !(zeros || whole || fraction) || whole.length > MAX_INT64_DIGITS) return undefined;
  const value = BigInt(whole) * unit;
  return fraction ? value + fractionOf(fraction, unit) : value;
}

/** As Go 1.16's `time.ParseDuration`. Undefined when the text is no duration, or is out of range. */
export function parseDuration(text: string): bigint | undefined {
  const negative = text.startsWith('-');
  const terms = negative || text.startsWith('+') ? text.slice(1) : text;
  if (terms === '0') return 0n;
  let total = 0n;
  TERM.lastIndex = 0;
  do {
    const term = TERM.exec(terms);
    const value = term ? termValue(term) : undefined;
    if (value === undefined) return undefined;
    total += value;
    if (total > MAX_INT64) return undefined;
  } while (TERM.lastIndex < terms.length);
  return negative ? -total : total;
}

function decimal(value: bigint, unit: bigint): string {
  const rest = value % unit;
  if (!rest) return String(value / unit);
  // Adding the unit pads the digits with zeros behind a leading 1.
  const digits = String(unit + rest).slice(1);
  return `${value / unit}.${digits.replace(/0+$/, '')}`;
}

/** Go's canonical form, such as `1m30s` or `1.5ms`. */
export function formatDuration(nanoseconds: bigint): string {
  if (nanoseconds < 0n) return `-${formatDuration(-nanoseconds)}`;
  if (nanoseconds === 0n) return '0s';
  if (nanoseconds < MICROSECOND) return `${nanoseconds}ns`;
  if (nanoseconds < MILLISECOND) return `${decimal(nanoseconds, MICROSECOND)}\u00b5s`;
  if (nanoseconds < SECOND) return `${decimal(nanoseconds, MILLISECOND)}ms`;
  const hours = nanoseconds >= HOUR ? `${nanoseconds / HOUR}h` : '';
  const minutes = nanoseconds >= MINUTE ? `${(nanoseconds % HOUR) / MINUTE}m` : '';
  return `${hours}${minutes}${decimal(nanoseconds % MINUTE, SECOND)}s`;
}
