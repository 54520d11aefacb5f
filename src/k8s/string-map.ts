import * as z from 'zod';
import { isJsonObject } from './json.js';

const isStringMap = (value: unknown): boolean =>
  isJsonObject(value) && Object.values(value).every((each) => each === null || typeof each === 'string');

/** Go's `map[string]string`, for `decode`. Unlike z.record it keeps every key, `__proto__` included. */
export const stringMap = z
  .custom<Record<string, string | null>>(isStringMap, { error: 'expected a map of strings', abort: true })
  .nullish();
