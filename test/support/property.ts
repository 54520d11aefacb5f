import fc from 'fast-check';

// `npm run fuzz` sets both. A failure prints its seed, and FUZZ_SEED replays it.
export const SEED = Number(process.env.FUZZ_SEED ?? 20_240_123);
export const EFFORT = Number(process.env.FUZZ_EFFORT ?? 1);

/** Runs a property as one assertion of `t`. */
export async function check<T>(t: any, name: string, property: fc.IRawProperty<T>, runs = 300) {
  const details = await fc.check(property, { seed: SEED, numRuns: runs * EFFORT });
  t.notOk(
    details.failed,
    name,
    details.failed ? { report: fc.defaultReportMessage(details), error: String(details.errorInstance) } : {},
  );
}
