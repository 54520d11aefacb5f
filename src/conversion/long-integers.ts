// Kubernetes keeps 64-bit integers exactly, and JSON.parse rounds those above 2^53. A converted object is
// stored, so its integers must come back as they were sent. Node 20 has no JSON.rawJSON for that.
import { randomUUID } from 'node:crypto';

const LONG_INTEGER_AHEAD = /[:,[]\s*-?\d{16}/;
// Strings and fractions are matched too, so that the digits inside them are passed over.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*/g;
const LONG_INTEGER = /^-?\d{16,}$/;

interface ShieldedJson {
  /** The parsed text, with a marked string in place of each integer that a double cannot hold. */
  readonly value: unknown;
  /** As JSON.stringify, and writes the marked strings as integers again. */
  readonly stringify: (value: unknown) => string;
}

/** `parsed` is what JSON.parse made of `json`, so the text is known to be well formed. */
export function shieldLongIntegers(json: Buffer, parsed: unknown): ShieldedJson {
  const text = json.toString();
  if (!LONG_INTEGER_AHEAD.test(text)) return { value: parsed, stringify: JSON.stringify };
  const mark = randomUUID();
  const shielded = text.replace(TOKEN, (token) =>
    LONG_INTEGER.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return {
    value: JSON.parse(shielded),
    stringify: (value) => JSON.stringify(value).replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1'),
  };
}
