import { deny, type Verdict } from '../../../admission/verdict.js';

/** The answer that a review waits for. The first one counts, and one always comes in time. */
export class Ticket {
  readonly verdict: Promise<Verdict>;
  open = true;
  /** What held it up last, for the answer that it gets when time runs out. */
  obstacle = 'the API server did not answer';

  private resolve!: (verdict: Verdict) => void;
  private readonly timer: NodeJS.Timeout;

  constructor(limitMs: number) {
    this.verdict = new Promise((resolve) => (this.resolve = resolve));
    this.timer = setTimeout(() => {
      const message = `the workspace quota could not be checked within ${limitMs / 1000} s, please retry`;
      this.answer(deny(500, `${message}: ${this.obstacle}`));
    }, limitMs);
  }

  answer(verdict: Verdict): void {
    this.open = false;
    clearTimeout(this.timer);
    this.resolve(verdict);
  }
}
