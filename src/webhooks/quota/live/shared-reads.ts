/**
 * Runs one read at a time for each key. Those who ask while it runs share the next one, so that every caller
 * gets a result that is no older than its call.
 */
export class SharedReads<T> {
  private readonly running = new Map<string, Promise<unknown>>();
  private readonly next = new Map<string, Promise<T>>();

  constructor(private readonly load: (key: string) => Promise<T>) {}

  read(key: string): Promise<T> {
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
