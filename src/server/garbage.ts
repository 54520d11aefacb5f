import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MIB } from './limits.js';

const COLLECT_EVERY_BYTES = 16 * MIB;
// Past this, the largest review might not fit into KubeFed's limit.
const CROWDED_BYTES = 160 * MIB;
// Several times slower, but Node 24 gives pages back to the system only so. To Node 20 it is a minor collection.
const THOROUGHLY = { type: 'major', execution: 'sync', flavor: 'last-resort' };

type Collector = (options?: typeof THOROUGHLY) => void;

let collect: Collector | undefined;
let uncollected = 0;

function exposeCollector(): Collector {
  setFlagsFromString('--expose-gc');
  const collector = runInNewContext('gc') as Collector;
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
  collect ??= exposeCollector();
  collect();
  if (process.memoryUsage.rss() > CROWDED_BYTES) collect(THOROUGHLY);
}
