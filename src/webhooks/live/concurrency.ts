// Helpers that keep a burst of reviews from becoming a burst of API calls.
import { once } from 'node:events';

/** The options of an API call that several reviews share. No one review may abort it, so it has a timeout. */
export const SHARED_CALL = { timeoutMs: 4000 };

/**
 * Runs one read at a time for each key. Callers that ask while it runs share the next one, so that no caller
 * gets a result that is older than its call.
 */
export class SharedReads<T> {
  private readonly running = new Map<string, Promise<unknown>>();
  private readonly next = new Map<string, Promise<T>>();

  constructor(private readonly load: (key: string) => Promise<T>) {}

  read(key = ''): Promise<T> {
    const shared = this.next.get(key);
    if (shared) return shared;
    const running = this.running.get(key);
    if (!running) return this.start(key);
    const next = running.then(() => this.start(key));
    this.next.set(key, next);
    return next;
  }

  private start(key: string): Promise<T> {
    const result = this.load(key);
    const forget = (): boolean => this.running.delete(key);
    this.next.delete(key);
    this.running.set(key, result.then(forget, forget));
    return result;
  }
}

/** Runs at most `limit` API calls at once, and the others in the order in which they came. */
export function limitConcurrency(
  limit: number,
): <T>(call: () => Promise<T>, signal: AbortSignal) => Promise<T> {
  const queue = new Set<() => void>();
  let running = 0;

  const untilTurn = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const start = (): void => {
        signal.removeEventListener('abort', giveUp);
        resolve();
      };
      const giveUp = (): void => {
        queue.delete(start);
        reject(signal.reason as Error);
      };
      queue.add(start);
      signal.addEventListener('abort', giveUp);
    });

  return async (call, signal) => {
    if (running < limit) running++;
    else await untilTurn(signal);
    try {
      return await call();
    } finally {
      const [next] = queue;
      if (next && queue.delete(next)) next();
      else running--;
    }
  };
}

/** Waits for a read that other reviews share, but no longer than this review may. The read must not reject. */
export async function untilDoneOrAborted(reads: SharedReads<void>, signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await Promise.race([once(signal, 'abort'), reads.read()]);
}
