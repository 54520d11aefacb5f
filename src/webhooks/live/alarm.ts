import { setTimeout } from 'node:timers/promises';

/** A sleep that can be cut short. A ring while nobody sleeps cuts the next sleep short. */
export class Alarm {
  private rung = new AbortController();

  readonly ring = (): void => this.rung.abort();

  async sleep(ms: number): Promise<void> {
    await setTimeout(ms, undefined, { signal: this.rung.signal }).catch(() => undefined);
    this.rung = new AbortController();
  }
}
