// The Go types of KubeFed's fields. Each may be null or absent, which Go reads as the zero value.
import * as z from 'zod';

const INT64_LIMIT = 2 ** 63;

export const text = z.string().nullish();

// Not z.int(), which stops at 2^53.
export const int64 = z
  .number()
  .refine((value) => Number.isInteger(value) && Math.abs(value) <= INT64_LIMIT, 'expected a 64-bit integer')
  .nullish();

export function struct<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodOptional<z.ZodNullable<z.ZodObject<Shape>>> {
  return z.object(shape).nullish();
}

/**
 * A list, given back as it was sent. It stops at the first bad item: z.array would describe every one, and a
 * body can hold millions.
 */
export function listOf<Item extends z.ZodType>(
  item: Item,
): z.ZodOptional<z.ZodNullable<z.ZodType<z.output<Item>[]>>> {
  const list = z.custom<z.output<Item>[]>().check(({ value, issues }) => {
    if (!Array.isArray(value))
      return void issues.push({ code: 'invalid_type', expected: 'array', input: value });
    const index = value.findIndex((entry) => !item.safeParse(entry).success);
    if (index < 0) return;
    const issue = item.safeParse(value[index], { reportInput: true }).error?.issues[0];
    if (issue) issues.push({ ...issue, path: [index, ...issue.path] } as z.core.$ZodRawIssue);
  });
  return list.nullish();
}
