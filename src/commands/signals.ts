import { constants } from 'node:os';

/** Resolves at the first SIGTERM or SIGINT. A second one ends the process at once. */
export function untilStopped(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let stopping = false;
    const onSignal = (signal: NodeJS.Signals): void => {
      resolve(signal);
      if (stopping) {
        process.off(signal, onSignal).kill(process.pid, signal);
        // The kernel does not deliver a signal to PID 1 of a container unless it has a handler.
        process.exit(128 + constants.signals[signal]);
      }
      stopping = true;
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });
}
