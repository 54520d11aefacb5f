import type { Logger } from 'pino';
import { truncate } from '../output/truncate.js';
import { REFUSALS, type Refusal } from './refusals.js';
import type { ReviewRecord } from './routes.js';

const MAX_MESSAGE_LENGTH = 1024;
// The longest name that Kubernetes allows.
const MAX_FIELD_LENGTH = 253;
const REPEAT_AFTER_MS = 10_000;

const field = (text: string | undefined): string | undefined =>
  text ? truncate(text, MAX_FIELD_LENGTH) : undefined;

/** What the server logs. Callers' text is cut short, and objects are never included. */
export class ServerLog {
  private readonly loggedAt = new Map<string, number>();

  constructor(private readonly log: Logger) {}

  review({ webhook, request, verdict, seconds }: ReviewRecord): void {
    const level = verdict.allowed ? 'debug' : verdict.code >= 500 ? 'error' : 'info';
    if (!this.log.isLevelEnabled(level)) return;
    const fields = {
      webhook,
      operation: field(request?.operation),
      kind: field(request?.kind.kind),
      namespace: field(request?.namespace),
      name: field(request?.name),
      uid: field(request?.uid),
      dryRun: request?.dryRun || undefined,
      ms: Math.round(seconds * 1e5) / 100,
    };
    if (verdict.allowed) return this.log.debug(fields, 'admitted');
    const denial = { ...fields, code: verdict.code, message: truncate(verdict.message, MAX_MESSAGE_LENGTH) };
    this.log[level](denial, level === 'error' ? 'could not judge' : 'denied');
  }

  refusal(refusal: Refusal): void {
    const { code, message } = refusal;
    if (refusal === REFUSALS.shuttingDown || !this.isDue(message)) return;
    this.log.warn({ code, message }, 'refused');
  }

  /** An alert here is how a caller says that it does not trust our certificate. */
  handshakeFailure({ code = 'unknown' }: NodeJS.ErrnoException): void {
    // A TCP health check connects and leaves.
    if (code !== 'ECONNRESET' && this.isDue(code)) this.log.warn({ cause: code }, 'TLS handshake failed');
  }

  /** Anyone who can reach the port can cause these, so each cause gets one line now and then. */
  private isDue(cause: string): boolean {
    const now = performance.now();
    if (now - (this.loggedAt.get(cause) ?? -Infinity) < REPEAT_AFTER_MS) return false;
    this.loggedAt.set(cause, now);
    return true;
  }
}
