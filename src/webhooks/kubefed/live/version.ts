import { messageOf } from '../../../output/errors.js';
import type { CacheStatus } from '../../../kube-client/informer.js';
import { DEFAULT_KUBEFED_VERSION, type KubeFedVersion } from '../versions.js';
import { KUBEFED_WEBHOOK } from '../../original-servers.js';
import { detectKubeFed, type Finding } from './detection.js';
import type { LiveContext, LivePart } from '../../live/part.js';

// RBAC allows only `get` by name, so there is nothing to watch.
const POLL_MS = 10_000;
// Readiness waits for the first answer.
const FIRST_ANSWER_RETRY_MS = 1000;

/** The version of KubeFed whose rules apply: the one given, else the one that the cluster shows now. */
export class LiveKubeFedVersion implements LivePart {
  private active = false;
  private namespaces = [KUBEFED_WEBHOOK.namespace];
  private finding: Finding | undefined;
  private checkedAt = -Infinity;
  private failure: string | undefined;
  private round: AbortController | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: LiveContext,
    private readonly pinned?: KubeFedVersion,
    private readonly pollMs = POLL_MS,
  ) {}

  get current(): KubeFedVersion {
    return this.pinned ?? this.finding?.version ?? DEFAULT_KUBEFED_VERSION;
  }

  /** Where else KubeFed is installed. Sorted, so that every replica follows the same install. */
  lookIn(namespaces: readonly string[]): void {
    const wanted = [...new Set([KUBEFED_WEBHOOK.namespace, ...namespaces.toSorted()])];
    if (wanted.join() === this.namespaces.join()) return;
    this.namespaces = wanted;
    this.restart();
  }

  setActive(active: boolean): void {
    if (active === this.active) return;
    this.active = active;
    if (active && this.pinned) this.adopt({ version: this.pinned, reason: '--kubefed-version says so' });
    this.restart();
  }

  caches(): CacheStatus[] {
    if (!this.active || this.pinned) return [];
    const unknown = `KubeFed's version is not known yet${this.failure ? `: ${this.failure}` : ''}`;
    return [
      {
        name: 'kubefed-version',
        unsyncedReason: this.finding ? undefined : unknown,
        ageMs: performance.now() - this.checkedAt,
      },
    ];
  }

  private restart(): void {
    clearTimeout(this.timer);
    this.round?.abort();
    if (!this.active || this.pinned) return;
    this.round = new AbortController();
    void this.poll(this.round.signal);
  }

  private async poll(signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    try {
      const search = { namespaces: this.namespaces, previous: this.finding, signal };
      const finding = await detectKubeFed(this.context.client, search);
      if (signal.aborted) return;
      this.adopt(finding);
      this.checkedAt = startedAt;
      this.failure = undefined;
    } catch (error) {
      if (signal.aborted) return;
      this.noteFailure(messageOf(error));
    }
    const delay = this.finding ? this.pollMs : Math.min(this.pollMs, FIRST_ANSWER_RETRY_MS);
    this.timer = setTimeout(() => void this.poll(signal), delay).unref();
  }

  private adopt(finding: Finding): void {
    const { version, reason } = finding;
    if (reason !== this.finding?.reason) {
      this.context.log.info(
        { kubefedVersion: version },
        `using the rules of KubeFed ${version}, since ${reason}`,
      );
    }
    this.finding = finding;
  }

  /** Logs once for each outage. */
  private noteFailure(cause: string): void {
    if (this.failure === undefined) {
      const meanwhile = this.finding ? `keeping ${this.finding.version}` : 'trying again';
      this.context.log.warn(`cannot check KubeFed's version, ${meanwhile}: ${cause}`);
    }
    this.failure = cause;
  }
}
