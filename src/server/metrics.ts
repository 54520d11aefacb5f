import { Counter, Gauge, Registry } from 'prom-client';
import { REFUSALS, type Refusal } from './refusals.js';
import { ReviewTallies } from './review-tallies.js';
import type { ReviewRecord } from './routes.js';

/** Read at each scrape. A value that is undefined is left out. */
export interface MetricSources {
  caches(): readonly { readonly name: string; readonly ageMs: number }[];
  certificateExpiry(): Date | undefined;
  caExpiry?(): Date | undefined;
  probeSucceeded?(): boolean | undefined;
}

export interface Metrics {
  readonly registry: Registry;
  countReview(record: ReviewRecord): void;
  countRefusal(refusal: Refusal): void;
  countRepair(kind: string): void;
}

const unixTime = (date: Date | undefined): number | undefined => date && date.getTime() / 1000;

function registerGauges(registry: Registry, sources: MetricSources): void {
  const registers = [registry];
  const gauge = (name: string, help: string, read: () => number | boolean | undefined): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        const value = read();
        if (value === undefined) this.remove();
        else this.set(Number(value));
      },
    });

  gauge('ks_admission_certificate_expiry_timestamp_seconds', 'When the served certificate expires', () =>
    unixTime(sources.certificateExpiry()),
  );
  gauge('ks_admission_ca_expiry_timestamp_seconds', 'When the signing CA expires', () =>
    unixTime(sources.caExpiry?.()),
  );
  gauge('ks_admission_probe_success', 'Whether the API server reached us at the last probe', () =>
    sources.probeSucceeded?.(),
  );
  new Gauge({
    name: 'ks_admission_cache_age_seconds',
    help: 'How far a cache may be behind the API server',
    labelNames: ['cache'],
    registers,
    collect() {
      this.reset();
      for (const { name, ageMs } of sources.caches()) this.set({ cache: name }, ageMs / 1000);
    },
  });
}

/** Every series exists from the start, so that `increase()` sees the first error or repair. */
export function createMetrics(
  sources: MetricSources,
  webhooks: readonly string[],
  repairKinds: readonly string[] = [],
): Metrics {
  const registry = new Registry();
  const registers = [registry];
  registerGauges(registry, sources);
  const reviews = new ReviewTallies(registry, webhooks);
  const refusals = new Counter({
    name: 'ks_admission_refusals_total',
    help: 'Calls and connections turned away with an HTTP error',
    labelNames: ['reason'],
    registers,
  });
  const repairs = new Counter({
    name: 'ks_admission_repairs_total',
    help: 'Changes by others that this replica has undone',
    labelNames: ['kind'],
    registers,
  });

  for (const { reason } of Object.values(REFUSALS)) refusals.inc({ reason }, 0);
  for (const kind of repairKinds) repairs.inc({ kind }, 0);

  return {
    registry,
    countReview: (record) => reviews.count(record),
    countRefusal: ({ reason }) => refusals.inc({ reason }),
    countRepair: (kind) => repairs.inc({ kind }),
  };
}
