import type { Logger } from 'pino';

// A key may hold an error's text, which can differ each time.
const MAX_KEYS = 256;

/** Logs a recurring problem when it first occurs, and again each `repeatMs` for as long as it recurs. */
export class ThrottledLog {
  private readonly loggedAt = new Map<string, number>();

  /** With a `repeatMs` of `Infinity`, a problem is logged once until it is cleared. */
  constructor(
    private readonly log: Logger,
    private readonly repeatMs = 60_000,
  ) {}

  /** Calls with the same `key` report the same problem. */
  warn(key: string, fields: object, message: string): void {
    if (this.isDue(key)) this.log.warn(fields, message);
  }

  error(key: string, fields: object, message: string): void {
    if (this.isDue(key)) this.log.error(fields, message);
  }

  /** Forgets the problems that have ended, so that a return is logged at once. Says whether there were any. */
  clear(ongoing: readonly string[] = []): boolean {
    const ended = [...this.loggedAt.keys()].filter((key) => !ongoing.includes(key));
    for (const key of ended) this.loggedAt.delete(key);
    return ended.length > 0;
  }

  private isDue(key: string): boolean {
    const now = performance.now();
    if (now - (this.loggedAt.get(key) ?? -Infinity) < this.repeatMs) return false;
    this.loggedAt.delete(key);
    this.loggedAt.set(key, now);
    const [oldest = key] = this.loggedAt.keys();
    if (this.loggedAt.size > MAX_KEYS) this.loggedAt.delete(oldest);
    return true;
  }
}
