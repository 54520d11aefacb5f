// Go's types, for `decode`. Each field may be null or absent, which Go reads as the zero value.
import * as z from 'zod';

type Nullish<Schema extends z.ZodType> = z.ZodOptional<z.ZodNullable<Schema>>;

const INT64_LIMIT = 2 ** 63;

// `decode` stops at the first bad item of a list only if the item's check aborts.
const aborting = (error: string): { error: string; abort: true } => ({ error, abort: true });

export const text = z.string().nullish();

export function textThat(isValid: (value: string) => unknown, expected: string): typeof text {
  return z.string().refine(isValid, aborting(expected)).nullish();
}

// z.int() would refuse values above 2^53.
export const int64 = z
  .number()
  .refine(
    (value) => Number.isInteger(value) && Math.abs(value) <= INT64_LIMIT,
    aborting('expected a 64-bit integer'),
  )
  .nullish();

export function struct<Shape extends z.ZodRawShape>(shape: Shape): Nullish<z.ZodObject<Shape>> {
  return z.object(shape).nullish();
}

export function listOf<Item extends z.ZodType>(item: Item): Nullish<z.ZodArray<Item>> {
  return z.array(item).nullish();
}
