import { setTimeout as sleep } from 'node:timers/promises';
import { DecodeError } from '../../../k8s/decode.js';
import { ADMIT, deny, type Verdict } from '../../../admission/verdict.js';
import { messageOf } from '../../../output/errors.js';
import type { KubeObject } from '../../../k8s/resource.js';
import { ApiError, hasStatus } from '../../../kube-client/api-error.js';
import type { KubeClient } from '../../../kube-client/client.js';
import { WORKSPACE_QUOTA } from '../resources.js';
import { planCharges, type Applicant } from './plan.js';
import type { Ticket } from './ticket.js';

export interface ChargeJob extends Applicant {
  readonly ticket: Ticket;
}

const CALL = { timeoutMs: 4000 };
const BACKOFF_MS = { first: 10, last: 200 };
const MAX_REST_MS = 200;

/** The API server said that it did not do it. After any other failure, a write may have landed. */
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
    const reads = [...this.unwritten].map((name) => this.client.get(WORKSPACE_QUOTA, name, undefined, CALL));
    const stored = (await Promise.all(reads)).filter((object) => object !== undefined);
    const { denied, writes } = planCharges(stored, this.open());
    for (const [{ ticket }, denial] of denied) ticket.answer(denial);
    for (const quota of writes) await this.write(quota);
  }

  /** A write whose answer is lost is sent again as it was: its resourceVersion lets it land only once. */
  private async write(quota: KubeObject): Promise<void> {
    const { name } = quota.metadata;
    let lostAnswer: string | undefined;
    while (this.open().length) {
      try {
        await this.client.update(WORKSPACE_QUOTA, quota, { ...CALL, subresource: 'status' });
        return void this.unwritten.delete(name);
      } catch (error) {
        if (!isRefusal(error)) {
          lostAnswer = messageOf(error);
          await this.backOff(error);
        } else if (lostAnswer === undefined) throw error;
        // Whose write won is unknown. To admit might overrun the quota, and to go on might charge twice.
        else
          this.answer(
            deny(500, `the charge to quota ${name} was not confirmed, please retry: ${lostAnswer}`),
          );
      }
    }
  }

  private async backOff(error: unknown): Promise<void> {
    for (const { ticket } of this.jobs) ticket.obstacle = messageOf(error);
    await sleep(Math.random() * this.backoffMs);
    this.backoffMs = Math.min(this.backoffMs * 2, BACKOFF_MS.last);
  }

  private open(): ChargeJob[] {
    return this.jobs.filter(({ ticket }) => ticket.open);
  }

  private answer(verdict: Verdict): void {
    for (const { ticket } of this.jobs) ticket.answer(verdict);
  }
}
