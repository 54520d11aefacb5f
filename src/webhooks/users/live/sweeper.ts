import type { Logger } from 'pino';
import { messageOf } from '../../../output/errors.js';

const INTERVAL_MS = 5000;
// Gathers a burst of deletions into one sweep.
const SOON_MS = 50;

/** Runs a sweep now and then, one at a time. */
export class Sweeper {
  private timer: NodeJS.Timeout | undefined;
  private phase: 'idle' | 'sweeping' | 'stopped' = 'idle';
  private hurried = false;
  private lastFailure: string | undefined;

  constructor(
    private readonly sweep: () => Promise<void>,
    private readonly log: Logger,
  ) {
    this.schedule();
  }

  hurry(): void {
    if (this.hurried) return;
    this.hurried = true;
    if (this.phase === 'idle') this.schedule();
  }

  stop(): void {
    this.phase = 'stopped';
    clearTimeout(this.timer);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    // Replicas that keep out of step seldom delete the same claim twice.
    const delay = (this.hurried ? SOON_MS : INTERVAL_MS) * (0.5 + Math.random() / 2);
    this.phase = 'idle';
    this.timer = setTimeout(() => void this.run(), delay).unref();
  }

  private async run(): Promise<void> {
    this.phase = 'sweeping';
    this.hurried = false;
    const failure = await this.sweep().then(() => undefined, messageOf);
    if (this.phase !== 'sweeping') return;
    if (failure && failure !== this.lastFailure)
      this.log.warn({ cause: failure }, 'cannot clean up e-mail claims');
    this.lastFailure = failure;
    this.schedule();
  }
}
