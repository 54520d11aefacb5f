import { DecodeError } from './decode.js';

/** Three bytes of JSON can cost 64 once parsed, so a limit on bytes alone does not bound memory. */
export const MAX_JSON_VALUES = 510_000;
const CONTAINER_WEIGHT = 3;
const BYTES_PER_VALUE = 64;

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, OPEN_OBJECT] = Buffer.from('"\\,[{');

export const isJsonType = (contentType = ''): boolean => /^application\/json[ \t]*(;|$)/i.test(contentType);

/** Counts without parsing. An array or object costs more memory, so it counts as three, or four if empty. */
export function countValues(json: Uint8Array): number {
  let count = 1;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += Number(byte === BACKSLASH);
    else if (byte === COMMA) count++;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) count += CONTAINER_WEIGHT;
  }
  return count;
}

/** Estimates the memory that the body takes once it is parsed. */
export function parsedSize(body: Buffer): number {
  return body.length + Math.min(countValues(body), MAX_JSON_VALUES) * BYTES_PER_VALUE;
}

export function parseBody(body: Buffer): unknown {
  if (body.length * CONTAINER_WEIGHT >= MAX_JSON_VALUES && countValues(body) > MAX_JSON_VALUES) {
    throw new DecodeError(
      `the body is over the limit of ${MAX_JSON_VALUES} JSON values, where an array or object counts as three`,
    );
  }
  try {
    return JSON.parse(body.toString());
  } catch (error) {
    throw new DecodeError(`the body is not JSON: ${(error as SyntaxError).message}`);
  }
}
