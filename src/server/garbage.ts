import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MIB } from './limits.js';

const COLLECT_EVERY_BYTES = 16 * MIB;

let collect: (() => void) | undefined;
let uncollected = 0;

function exposeCollector(): () => void {
  setFlagsFromString('--expose-gc');
  const collector = runInNewContext('gc') as () => void;
  setFlagsFromString('--no-expose-gc');
  return collector;
}

/**
 * Notes bytes that will soon be garbage. V8 lets about 100 MiB of dead buffers pile up, whatever the
 * container's limit, so bulk traffic pays for a collection now and then. Ordinary reviews do not come here.
 */
export function expectGarbage(bytes: number): void {
  uncollected += bytes;
  if (uncollected < COLLECT_EVERY_BYTES) return;
  uncollected = 0;
  (collect ??= exposeCollector())();
}
