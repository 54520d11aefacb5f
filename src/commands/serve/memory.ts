import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heap for speed, and a server holds little for long. Unlike --max-semi-space-size, these flags
 * still take effect in a running process, so the program needs no NODE_OPTIONS.
 */
export function keepHeapSmall(): void {
  // Whoever has sized the young generation keeps that size.
  const nodeFlags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  if (!/semi.space.size/.test(nodeFlags)) setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  // So small a young generation is collected sooner than other threads wake.
  setFlagsFromString('--no-parallel-scavenge');
  // Node 24's middle compiler costs 12 MiB, and the hot path ends up in the top one anyway.
  setFlagsFromString('--no-maglev');
}
