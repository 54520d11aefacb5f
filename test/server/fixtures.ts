import { pino } from 'pino';
import type { Handler } from '../../src/admission/judge.js';
import { ADMIT, type Verdict } from '../../src/admission/verdict.js';
import type { ServerOptions } from '../../src/server/server.js';
import type { Scope } from '../support/cleanup.js';
import { startServer } from '../support/server.js';

/** A server whose only webhook is this handler, at /hook. */
export function serveHandler(
  scope: Scope,
  handler: Handler = () => ADMIT,
  options: Partial<ServerOptions> = {},
) {
  const routes = [{ id: 'hook', paths: ['/hook'], handlerFor: () => handler }];
  return startServer(scope, undefined, { routes, ...options });
}

/** Admits at once, except that reviews named `wait` wait for `release`. */
export function holdingHandler() {
  const waiting: ((verdict: Verdict) => void)[] = [];
  const handler: Handler = ({ name }) =>
    name === 'wait' ? new Promise((resolve) => waiting.push(resolve)) : ADMIT;
  return { handler, waiting, release: () => waiting.splice(0).forEach((resolve) => resolve(ADMIT)) };
}

export function recordingLog(level = 'info') {
  const lines: any[] = [];
  const options = {
    level,
    base: undefined,
    timestamp: false,
    formatters: { level: (level: string) => ({ level }) },
  };
  return { lines, log: pino(options, { write: (line) => lines.push(JSON.parse(line)) }) };
}
