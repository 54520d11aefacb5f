import * as z from 'zod';
import { addQuantities, readQuantity, ZERO, type Quantity } from '../../k8s/quantity.js';

/** Quantities by resource name. */
export type Amounts = ReadonlyMap<string, Quantity>;

const NONE: Amounts = new Map();

export const amountsSchema = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((record, context): Amounts => {
    if (!record) return NONE;
    const amounts = new Map<string, Quantity>();
    for (const [name, value] of Object.entries(record)) {
      const quantity = value === null ? ZERO : readQuantity(value);
      if (quantity) amounts.set(name, quantity);
      else {
        const message = 'expected a quantity below 1e400, such as 500m, 2 or 1Gi';
        context.issues.push({ code: 'custom', message, path: [name], input: value });
        break;
      }
    }
    return amounts;
  });

export function sumOf(lists: readonly (Amounts | undefined)[]): Map<string, Quantity> {
  const total = new Map<string, Quantity>();
  for (const amounts of lists) {
    for (const [name, quantity] of amounts ?? NONE) {
      const before = total.get(name);
      total.set(name, before ? addQuantities(before, quantity) : quantity);
    }
  }
  return total;
}
