import { pino, type Logger } from 'pino';
import type { LogLevel } from '../cli/options.js';

/** One JSON object a line, on standard output. */
export function createLogger(level: LogLevel): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}
