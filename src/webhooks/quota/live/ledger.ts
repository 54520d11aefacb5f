import { ADMIT, deny, type Verdict } from '../../../admission/verdict.js';
import { messageOf } from '../../../output/errors.js';
import type { CacheStatus } from '../../../kube-client/informer.js';
import { assess, workspaceCharges, type Assessment } from '../assess.js';
import type { QuotaLedger } from '../ledger.js';
import type { PodDemand } from '../pod.js';
import { liveObjects } from '../../live/objects.js';
import type { LiveContext, LivePart } from '../../live/part.js';
import { Batches } from './batches.js';
import { QuotaCaches } from './caches.js';
import { BatchCharge, type ChargeJob } from './charge.js';
import { LiveCoverage, type Coverage } from './coverage.js';
import { Ticket } from './ticket.js';

export interface QuotaLimits {
  readonly answerWithinMs: number;
  readonly maxWaiting: number;
}

// After 10 s the API server gives up, and its `failurePolicy: Ignore` admits the Pod unchecked.
const LIMITS: QuotaLimits = { answerWithinMs: 7000, maxWaiting: 2000 };

function assessUnder(pod: PodDemand, { workspace, native }: Coverage): Assessment {
  return assess(pod, [...workspace, ...native]);
}

function isChargeable(assessment: Assessment): boolean {
  return assessment.allowed && workspaceCharges(assessment.charges).length > 0;
}

/** The quotas of a real cluster. Caches let most Pods pass at once; a charge always rests on a live read. */
export class LiveQuotas implements QuotaLedger, LivePart {
  private cached: QuotaCaches | undefined;
  private waiting = 0;
  private readonly live: LiveCoverage;
  private readonly batches = new Batches<ChargeJob>((quotaNames, jobs) =>
    new BatchCharge(this.context.client, quotaNames, jobs).run(),
  );

  constructor(
    private readonly context: LiveContext,
    private readonly limits = LIMITS,
  ) {
    this.live = new LiveCoverage(liveObjects(context.client));
  }

  setActive(active: boolean): void {
    if (!active) this.cached?.stop();
    this.cached = active ? (this.cached ?? new QuotaCaches(this.context)) : undefined;
  }

  caches(): CacheStatus[] {
    return [...(this.cached?.informers ?? [])];
  }

  charge(pod: PodDemand): Verdict | Promise<Verdict> {
    return this.review(pod, false);
  }

  preview(pod: PodDemand): Verdict | Promise<Verdict> {
    return this.review(pod, true);
  }

  private review(pod: PodDemand, dryRun: boolean): Verdict | Promise<Verdict> {
    const coverage = this.cached?.coverageOf(pod.namespace);
    if (coverage) {
      const assessment = assessUnder(pod, coverage);
      if (isChargeable(assessment)) {
        if (!dryRun) return this.later((ticket) => this.enqueue(pod, coverage, ticket));
      } else if (assessment.allowed) return ADMIT;
      // Only a native quota can be in the way, and the API server judges those from a cache too.
      else if (this.cached?.surelyUnused) return assessment;
    }
    return this.later((ticket) => {
      this.reviewLive(pod, dryRun, ticket).catch((error) => ticket.answer(deny(500, messageOf(error))));
    });
  }

  private async reviewLive(pod: PodDemand, dryRun: boolean, ticket: Ticket): Promise<void> {
    const coverage = await this.live.of(pod.namespace);
    const assessment = assessUnder(pod, coverage);
    if (isChargeable(assessment) && !dryRun) this.enqueue(pod, coverage, ticket);
    else ticket.answer(assessment.allowed ? ADMIT : assessment);
  }

  private enqueue(pod: PodDemand, coverage: Coverage, ticket: Ticket): void {
    const quotaNames = coverage.workspace.map(({ name }) => name);
    this.batches.add(quotaNames, { pod, coverage, ticket });
  }

  private later(begin: (ticket: Ticket) => void): Verdict | Promise<Verdict> {
    if (this.waiting >= this.limits.maxWaiting) {
      return deny(429, `${this.waiting} Pods are already waiting for their quota check, please retry`);
    }
    const ticket = new Ticket(this.limits.answerWithinMs);
    this.waiting++;
    begin(ticket);
    return ticket.verdict.finally(() => this.waiting--);
  }
}
