import { hash } from 'node:crypto';

/** A short name for some content. */
export function digest(content: string | Buffer): string {
  return hash('sha256', content).slice(0, 16);
}
