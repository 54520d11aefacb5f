import { setTimeout as sleep } from 'node:timers/promises';

/** Elapsed time on this machine. No wall clock is ever read, since those of replicas may be hours apart. */
export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const MONOTONIC_CLOCK: Clock = { now: () => performance.now(), sleep: (ms) => sleep(ms) };
