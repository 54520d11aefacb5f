const DAY = 86_400_000;
const UNIT_MILLISECONDS = [365 * DAY, 7 * DAY, DAY, 3_600_000, 60_000, 1000, 1];
const DURATION = /^(?:(\d+)y)?(?:(\d+)w)?(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?(?:(\d+)ms)?$/;
// The most that Go's 64-bit count of nanoseconds can hold.
const MAX_MILLISECONDS = 9_223_372_036_854;

/** In milliseconds. Unlike Go's durations these have days, weeks and years, and no sign or fraction. */
export function parsePrometheusDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const match = text ? DURATION.exec(text) : null;
  if (!match) return undefined;
  const total = UNIT_MILLISECONDS.reduce((sum, unit, index) => sum + unit * Number(match[index + 1] ?? 0), 0);
  return total <= MAX_MILLISECONDS ? total : undefined;
}
