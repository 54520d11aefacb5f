import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Polls until `check` gives something truthy. An exception counts as "not yet". */
export async function until<T>(what: string, check: () => T | Promise<T>, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let failure = '';
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      failure = `: ${(error as Error).message}`;
    }
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}${failure}`);
    await sleep(50);
  }
}
