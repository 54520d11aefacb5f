import type { Abortable } from '../../../admission/request.js';
import type { CacheStatus } from '../../../kube-client/informer.js';
import { messageOf } from '../../../output/errors.js';
import { ThrottledLog } from '../../../output/throttled-log.js';
import { KUBEFED_WEBHOOK } from '../../family.js';
import { SharedReads, untilDoneOrAborted } from '../../live/concurrency.js';
import type { LiveContext, LivePart } from '../../live/part.js';
import { DEFAULT_KUBEFED_VERSION, type KubeFedVersion, type KubeFedVersionState } from '../versions.js';
import { detectKubeFed, type DetectedVersion } from './detection.js';

// RBAC allows only `get` by name, so the version is polled and not watched.
const POLL_MS = 10_000;
// Readiness waits for the first answer.
const FIRST_ANSWER_RETRY_MS = 1000;

/** The version of KubeFed whose rules apply: the one that the flag gives, or else the one that the cluster runs. */
export class LiveKubeFedVersion implements KubeFedVersionState, LivePart {
  private namespaces = [KUBEFED_WEBHOOK.namespace];
  private detected: DetectedVersion | undefined;
  private checkedAt = -Infinity;
  private failure: string | undefined;
  private active = false;
  private polling = new AbortController();
  private readonly checks = new SharedReads(() => this.check(this.polling.signal));
  private readonly failures: ThrottledLog;

  constructor(
    private readonly context: LiveContext,
    private readonly pinned?: KubeFedVersion,
    private readonly pollMs = POLL_MS,
  ) {
    this.failures = new ThrottledLog(context.log, Infinity);
  }

  get current(): KubeFedVersion {
    return this.pinned ?? this.detected?.version ?? DEFAULT_KUBEFED_VERSION;
  }

  refresh(request: Abortable, maxAgeMs: number): Promise<void> | undefined {
    // During an outage, reviews go on with the last known version and do not wait.
    if (!this.active || this.pinned || this.failure !== undefined) return undefined;
    if (performance.now() - this.checkedAt < maxAgeMs) return undefined;
    return untilDoneOrAborted(this.checks, request.signal);
  }

  /** The namespaces are sorted, so that every replica follows the same installation. */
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
    const unsyncedReason = this.detected ? undefined : unknown;
    return [{ name: 'kubefed-version', unsyncedReason, ageMs: performance.now() - this.checkedAt }];
  }

  private restart(): void {
    this.polling.abort();
    if (!this.active || this.pinned) return;
    this.polling = new AbortController();
    void this.poll(this.polling.signal);
  }

  private async poll(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    await this.checks.read();
    const delay = this.detected ? this.pollMs : Math.min(this.pollMs, FIRST_ANSWER_RETRY_MS);
    setTimeout(() => void this.poll(signal), delay).unref();
  }

  private async check(signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    try {
      const search = { namespaces: this.namespaces, previous: this.detected, signal };
      const detected = await detectKubeFed(this.context.client, search);
      if (signal.aborted) return;
      this.adopt(detected);
      this.checkedAt = startedAt;
      this.failure = undefined;
      this.failures.clear();
    } catch (error) {
      if (signal.aborted) return;
      this.failure = messageOf(error);
      const meanwhile = this.detected ? `keeping ${this.detected.version}` : 'trying again';
      this.failures.warn('outage', {}, `cannot check KubeFed's version, ${meanwhile}: ${this.failure}`);
    }
  }

  private adopt(detected: DetectedVersion): void {
    const { version, reason } = detected;
    const message = `using the rules of KubeFed ${version}, since ${reason}`;
    if (reason !== this.detected?.reason) this.context.log.info({ kubefedVersion: version }, message);
    this.detected = detected;
  }
}
