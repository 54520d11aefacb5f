// The numbers that Go 1.19's text/template takes: those of strconv's ParseInt, ParseUint and ParseFloat.

const SMALL_INTEGER = /^(?:0|[1-9]\d{0,17})$/;
const INTEGER = /^([+-]?)(0x[\da-f]+|0b[01]+|0o[0-7]+|0[0-7]*|[1-9]\d*)$/i;
const DECIMAL_FLOAT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEX_FLOAT = /^[+-]?0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i;
const HAS_HEX_PREFIX = /^[+-]?0x/i;
// A sign in the middle starts the imaginary part, unless it belongs to an exponent.
const IMAGINARY_SIGN = /(?<=[^eEpP])[+-]/;
const MAX_BINARY_LENGTH = 66;

/** An underscore may stand only between two digits, or after the prefix of a base. */
function withoutUnderscores(text: string): string {
  const separator = HAS_HEX_PREFIX.test(text) ? /(?<=[\da-fx])_(?=[\da-f])/gi : /(?<=[\dbo])_(?=\d)/gi;
  return text.replace(separator, '');
}

function isInteger(text: string): boolean {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return false;
  const literal = digits.replace(/^0(?=\d)/, '0o').replace(/^(0[box])0+(?=.)/i, '$1');
  const limit = sign === '-' ? 2n ** 63n + 1n : sign ? 2n ** 63n : 2n ** 64n;
  return literal.length <= MAX_BINARY_LENGTH && BigInt(literal) < limit;
}

function isFiniteFloat(text: string): boolean {
  const [, whole, fraction = '', exponent] = HEX_FLOAT.exec(text) ?? [];
  if (whole === undefined) return DECIMAL_FLOAT.test(text) && Number.isFinite(Number(text));
  const digits = (whole + fraction).replace(/^0+/, '');
  // The mantissa is scaled to below 1 first, so that only the final value can overflow.
  const mantissa = parseInt(digits.slice(0, 16).padEnd(16, '0'), 16) / 2 ** 64;
  const power = Number(exponent) + 4 * (digits.length - fraction.length);
  return !digits || Number.isFinite(mantissa * 2 ** (power - 4) * 16);
}

export function isNumberLiteral(text: string): boolean {
  if (SMALL_INTEGER.test(text)) return true;
  if (text.endsWith('i')) {
    const split = Math.max(text.search(IMAGINARY_SIGN), 0);
    const parts = [text.slice(0, split) || '0', text.slice(split, -1)];
    return parts.every((part) => isFiniteFloat(withoutUnderscores(part)));
  }
  const plain = withoutUnderscores(text);
  return isInteger(plain) || (/[.ep]/i.test(plain) && isFiniteFloat(plain));
}
