import { setTimeout as sleep } from 'node:timers/promises';
import { ADMIT, deny, type Verdict } from '../../../admission/verdict.js';
import { DecodeError } from '../../../k8s/decode.js';
import type { KubeObject } from '../../../k8s/resource.js';
import { ApiError, hasStatus, type KubeClient } from '../../../kube-client/client.js';
import { messageOf } from '../../../output/errors.js';
import { SHARED_CALL } from '../../live/concurrency.js';
import { sumOf, type Amounts } from '../amounts.js';
import { assess, workspaceCharges } from '../assess.js';
import type { PodDemand } from '../pod.js';
import { readWorkspaceQuota, selects, withCharge, WORKSPACE_QUOTA, type Quota } from '../quota.js';
import type { CoveringQuotas } from './caches.js';

const BACKOFF_MS = { first: 10, last: 200 };
const MAX_REST_MS = 200;

/**
 * The verdict that a review waits for. The first one given counts. If none comes in time, the Pod is denied,
 * because at its timeout the API server would admit it unchecked.
 */
export class PendingVerdict {
  readonly verdict: Promise<Verdict>;
  open = true;
  /** The latest cause of delay, which the denial names. */
  obstacle = 'the API server did not answer';
  private resolve!: (verdict: Verdict) => void;

  constructor(signal: AbortSignal) {
    this.verdict = new Promise((resolve) => (this.resolve = resolve));
    const giveUp = (): void =>
      this.give(
        deny(500, `the workspace quota could not be checked in time, please retry: ${this.obstacle}`),
      );
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp);
  }

  give(verdict: Verdict): void {
    this.open = false;
    this.resolve(verdict);
  }
}

export interface ChargeJob {
  readonly pod: PodDemand;
  readonly coverage: CoveringQuotas;
  readonly answer: PendingVerdict;
}

const keyOf = ({ namespace = '', name }: Quota): string => `${namespace}/${name}`;

/** The largest share of any limit that is used, in millionths. */
function fullness(object: KubeObject): number {
  const { hard, used } = readWorkspaceQuota(object);
  return [...hard].reduce((most, [name, { nanos }]) => {
    const share = nanos > 0n ? ((used.get(name)?.nanos ?? 0n) * 1_000_000n) / nanos : 0n;
    return Math.max(most, Number(share));
  }, 0);
}

/**
 * Judges Pods in order, each after the charges of those before it, and denies those that do not fit. Returns
 * the changed quotas in the order in which to write them.
 */
function planCharges(stored: readonly KubeObject[], jobs: readonly ChargeJob[]): KubeObject[] {
  const workspace = stored.map(readWorkspaceQuota);
  const usedSoFar = new Map<string, Amounts>();
  const charged = new Map(stored.map((object) => [object.metadata.name, object]));

  for (const { pod, coverage, answer } of jobs) {
    const covering = [...workspace.filter((quota) => selects(quota, coverage.labels)), ...coverage.native];
    const current = covering.map((quota) => ({ ...quota, used: usedSoFar.get(keyOf(quota)) ?? quota.used }));
    const assessment = assess(pod, current);
    if (!assessment.allowed) {
      answer.give(assessment);
      continue;
    }
    for (const { quota, usage } of assessment.charges)
      usedSoFar.set(keyOf(quota), sumOf([quota.used, usage]));
    for (const { quota, usage } of workspaceCharges(assessment.charges)) {
      const object = charged.get(quota.name);
      if (object) charged.set(quota.name, withCharge(object, pod.namespace, usage));
    }
  }
  // The fullest quota is written first. If another replica has taken its room, no other is charged yet.
  const writes = [...charged.values()].filter((object) => !stored.includes(object));
  return writes.sort((a, b) => fullness(b) - fullness(a));
}

/** Whether the API server refused the call. After any other failure, a write may have been stored. */
const isRefusal = (error: unknown): boolean => error instanceof ApiError && error.status < 500;

function isWorthRetrying(error: unknown): boolean {
  if (error instanceof DecodeError) return false;
  return !isRefusal(error) || hasStatus(error, 404, 409, 429);
}

/** Charges one batch of Pods to the same workspace quotas, and answers each of them. */
export class BatchCharge {
  /** A quota that has been written is never charged again for this batch. */
  private readonly unwritten: Set<string>;
  private backoffMs = BACKOFF_MS.first;

  constructor(
    private readonly client: Pick<KubeClient, 'get' | 'update'>,
    quotaNames: readonly string[],
    private readonly jobs: readonly ChargeJob[],
  ) {
    this.unwritten = new Set(quotaNames);
  }

  async run(): Promise<void> {
    while (this.open().length) {
      const startedAt = performance.now();
      try {
        await this.attempt();
        this.answer(ADMIT);
        // A replica that went straight on to its next batch would beat the others to every write.
        await sleep(Math.random() * Math.min(2 * (performance.now() - startedAt), MAX_REST_MS));
      } catch (error) {
        if (isWorthRetrying(error)) await this.backOff(error);
        else this.answer(deny(hasStatus(error, 403) ? 403 : 500, messageOf(error)));
      }
    }
  }

  private async attempt(): Promise<void> {
    const reads = [...this.unwritten].map((name) =>
      this.client.get(WORKSPACE_QUOTA, name, undefined, SHARED_CALL),
    );
    const stored = (await Promise.all(reads)).filter((object) => object !== undefined);
    for (const quota of planCharges(stored, this.open())) await this.write(quota);
  }

  /** A write whose answer is lost is sent again as it was: its resourceVersion lets it be stored only once. */
  private async write(quota: KubeObject): Promise<void> {
    const { name } = quota.metadata;
    let lostAnswer: string | undefined;
    while (this.open().length) {
      try {
        await this.client.update(WORKSPACE_QUOTA, quota, { ...SHARED_CALL, subresource: 'status' });
        return void this.unwritten.delete(name);
      } catch (error) {
        if (isRefusal(error)) {
          if (lostAnswer === undefined) throw error;
          // We cannot tell whose write won. Admitting might overrun the quota, and retrying might charge twice.
          const message = `the charge to quota ${name} was not confirmed, please retry: ${lostAnswer}`;
          return this.answer(deny(500, message));
        }
        lostAnswer = messageOf(error);
        await this.backOff(error);
      }
    }
  }

  private async backOff(error: unknown): Promise<void> {
    for (const { answer } of this.jobs) answer.obstacle = messageOf(error);
    await sleep(Math.random() * this.backoffMs);
    this.backoffMs = Math.min(this.backoffMs * 2, BACKOFF_MS.last);
  }

  private open(): ChargeJob[] {
    return this.jobs.filter(({ answer }) => answer.open);
  }

  private answer(verdict: Verdict): void {
    for (const { answer } of this.jobs) answer.give(verdict);
  }
}
