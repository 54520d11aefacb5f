/**
 * Runs jobs in batches, never two batches at once that share a key. Jobs with the same keys that wait
 * together form one batch.
 */
export class Batches<Job> {
  private readonly waiting = new Map<string, { keys: readonly string[]; jobs: Job[] }>();
  private readonly busy = new Set<string>();

  /** `run` must not reject. */
  constructor(private readonly run: (keys: readonly string[], jobs: Job[]) => Promise<void>) {}

  add(keys: readonly string[], job: Job): void {
    const id = JSON.stringify(keys.toSorted());
    const batch = this.waiting.get(id);
    if (batch) return void batch.jobs.push(job);
    this.waiting.set(id, { keys, jobs: [job] });
    this.startWhatCan();
  }

  private startWhatCan(): void {
    // A waiting batch reserves all its keys. Otherwise a batch with many keys might never start.
    const reserved = new Set<string>();
    for (const [id, { keys, jobs }] of this.waiting) {
      const isFree = keys.every((key) => !this.busy.has(key) && !reserved.has(key));
      for (const key of keys) (isFree ? this.busy : reserved).add(key);
      if (!isFree) continue;
      this.waiting.delete(id);
      void this.run(keys, jobs).finally(() => {
        for (const key of keys) this.busy.delete(key);
        this.startWhatCan();
      });
    }
  }
}
