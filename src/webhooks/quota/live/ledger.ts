import type { Abortable } from '../../../admission/request.js';
import { ADMIT, deny, type Verdict } from '../../../admission/verdict.js';
import { NAMESPACE, NATIVE_QUOTA } from '../../../k8s/resource.js';
import type { CacheStatus } from '../../../kube-client/informer.js';
import { messageOf } from '../../../output/errors.js';
import { KS_CONTROLLER_MANAGER } from '../../family.js';
import { SHARED_CALL, SharedReads } from '../../live/concurrency.js';
import type { LiveContext, LivePart } from '../../live/part.js';
import { assess, workspaceCharges, type Assessment } from '../assess.js';
import type { PodDemand } from '../pod.js';
import { readNativeQuota, readWorkspaceQuota, selects, WORKSPACE_QUOTA } from '../quota.js';
import type { QuotaLedger } from '../review.js';
import { Batches } from './batches.js';
import { QuotaCaches, type CoveringQuotas } from './caches.js';
import { BatchCharge, PendingVerdict, type ChargeJob } from './charge.js';
import { QuotaController } from './controller.js';

const MAX_WAITING = 2000;

function assessUnder(pod: PodDemand, { workspace, native }: CoveringQuotas): Assessment {
  return assess(pod, [...workspace, ...native]);
}

function isChargeable(assessment: Assessment): boolean {
  return assessment.allowed && workspaceCharges(assessment.charges).length > 0;
}

/** The quotas of a real cluster. Caches admit most Pods at once, but a charge always follows a live read. */
export class LiveQuotas implements QuotaLedger, LivePart {
  private cached: QuotaCaches | undefined;
  private waiting = 0;
  private readonly controller: QuotaController;
  private readonly batches = new Batches<ChargeJob>((quotaNames, jobs) =>
    new BatchCharge(this.context.client, quotaNames, jobs).run(),
  );

  private readonly quotaByName = new SharedReads((name) =>
    this.context.client.get(WORKSPACE_QUOTA, name, undefined, SHARED_CALL),
  );
  private readonly allQuotas = new SharedReads(async () =>
    (await this.context.client.list(WORKSPACE_QUOTA, {}, SHARED_CALL)).map(readWorkspaceQuota),
  );
  private readonly namespaces = new SharedReads(async (name) => {
    const [namespace, native] = await Promise.all([
      this.context.client.get(NAMESPACE, name, undefined, SHARED_CALL),
      this.context.client.list(NATIVE_QUOTA, { namespace: name }, SHARED_CALL),
    ]);
    if (!namespace) throw new Error(`namespaces "${name}" not found`);
    return { labels: namespace.metadata.labels ?? {}, native: native.map(readNativeQuota) };
  });

  constructor(
    private readonly context: LiveContext,
    private readonly maxWaiting = MAX_WAITING,
  ) {
    this.controller = new QuotaController(context);
  }

  setActive(active: boolean): void {
    if (!active) this.cached?.stop();
    this.cached = active ? (this.cached ?? new QuotaCaches(this.context)) : undefined;
  }

  lookIn([namespace = KS_CONTROLLER_MANAGER.namespace]: readonly string[]): void {
    this.controller.namespace = namespace;
  }

  caches(): CacheStatus[] {
    return [...(this.cached?.informers ?? [])];
  }

  charge(pod: PodDemand, request: Abortable & { readonly dryRun: boolean }): Verdict | Promise<Verdict> {
    const { cached } = this;
    const coverage = cached?.covering(pod.namespace);
    const assessment = coverage && assessUnder(pod, coverage);
    if (assessment?.allowed && !isChargeable(assessment)) return ADMIT;
    // Only a native quota can have denied the Pod, and the API server judges those from a cache too.
    if (assessment && cached?.areCurrent && !cached.hasWorkspaceQuotas) return assessment;

    if (this.waiting >= this.maxWaiting) {
      return deny(429, `${this.waiting} Pods are already waiting for their quota check, please retry`);
    }
    const { signal, dryRun } = request;
    const answer = new PendingVerdict(signal);
    this.waiting++;
    if (coverage && assessment?.allowed && !dryRun) this.enqueue({ pod, coverage, answer });
    else this.judgeLive(pod, dryRun, answer).catch((error) => answer.give(deny(500, messageOf(error))));
    return answer.verdict
      .then((verdict) => this.controller.waiveIfDown(verdict, signal))
      .finally(() => this.waiting--);
  }

  private async judgeLive(pod: PodDemand, dryRun: boolean, answer: PendingVerdict): Promise<void> {
    const coverage = await this.readCovering(pod.namespace);
    const assessment = assessUnder(pod, coverage);
    if (isChargeable(assessment) && !dryRun) this.enqueue({ pod, coverage, answer });
    else answer.give(assessment.allowed ? ADMIT : assessment);
  }

  /** Reads only the workspace quotas that the cache names, and lists them all only if the cache is behind. */
  private async readCovering(namespace: string): Promise<CoveringQuotas> {
    const cached = this.cached?.areCurrent && this.cached.covering(namespace) ? this.cached : undefined;
    const { labels, native } = await this.namespaces.read(namespace);
    const named =
      cached && (await Promise.all(cached.selecting(labels).map(({ name }) => this.quotaByName.read(name))));
    const quotas =
      named?.flatMap((object) => (object ? readWorkspaceQuota(object) : [])) ?? (await this.allQuotas.read());
    return { labels, native, workspace: quotas.filter((quota) => selects(quota, labels)) };
  }

  private enqueue(job: ChargeJob): void {
    const quotaNames = job.coverage.workspace.map(({ name }) => name);
    this.batches.add(quotaNames, job);
  }
}
