import type { Logger } from 'pino';

const REPEAT_MS = 60_000;

/** Logs what keeps failing once a minute, however often it is retried. */
export class Complaints {
  private loggedAt = new Map<string, number>();

  constructor(private readonly log: Logger) {}

  get current(): string[] {
    return [...this.loggedAt.keys()];
  }

  set(complaints: readonly string[]): void {
    const now = performance.now();
    const before = this.loggedAt;
    this.loggedAt = new Map(complaints.map((text) => [text, before.get(text) ?? -Infinity]));
    for (const [text, at] of this.loggedAt) {
      if (now - at < REPEAT_MS) continue;
      this.log.error(text);
      this.loggedAt.set(text, now);
    }
    if (before.size && !complaints.length) this.log.info('the errors above have cleared');
  }
}
