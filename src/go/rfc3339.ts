export interface Instant {
  /** Seconds since 1970. */
  readonly seconds: number;
  readonly nanoseconds: number;
}

// Go 1.16 is laxer than the RFC: the hour may have one digit, a fraction needs no seconds before it, and a
// zone's numbers have no range and may be signed.
const TIMESTAMP =
  /^(\d{4})-(\d\d)-(\d\d)T(\d\d?):([0-5]\d):([0-5]\d|(?=\.))(?:\.(\d+))?(?:Z|([+-])([\d+-]\d):([\d+-]\d))$/;
const YEAR_ONE_SECONDS = -62_135_596_800;

/** Seconds from 1970 to the start of the day, if there is such a day. */
function startOfDay(year: number, month: number, day: number): number | undefined {
  // Not Date.UTC, which reads the years below 100 as 19xx.
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() === month - 1 ? date.getTime() / 1000 : undefined;
}

/** As Go 1.16's `time.Parse(time.RFC3339, text)`. */
export function parseTime(text: string): Instant | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second, fraction = '', sign, zoneHours = 0, zoneMinutes = 0] =
    match;
  const midnight = startOfDay(Number(year), Number(month), Number(day));
  const nanoseconds = Number(fraction.padEnd(9, '0'));
  if (midnight === undefined || Number(hour) > 23 || nanoseconds >= 1e9) return undefined;
  const offset = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  return {
    seconds: midnight + (Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second),
    nanoseconds,
  };
}

/** Go cannot tell `0001-01-01T00:00:00Z` from a time that was never set. */
export function isZeroTime({ seconds, nanoseconds }: Instant): boolean {
  return seconds === YEAR_ONE_SECONDS && nanoseconds === 0;
}
