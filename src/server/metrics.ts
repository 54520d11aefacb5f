import { Counter, Gauge, Histogram, Registry } from 'prom-client';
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
  countRepair(kind: string): void;
}

const LATENCY_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

const unixTime = (date: Date | undefined): number | undefined => date && date.getTime() / 1000;

export function createMetrics(sources: MetricSources): Metrics {
  const registry = new Registry();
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
  const reviews = new Counter({
    name: 'ks_admission_reviews_total',
    help: 'Reviews answered',
    labelNames: ['webhook', 'result'],
    registers,
  });
  const latency = new Histogram({
    name: 'ks_admission_review_duration_seconds',
    help: 'Time to answer a review',
    labelNames: ['webhook'],
    buckets: LATENCY_BUCKETS,
    registers,
  });
  const repairs = new Counter({
    name: 'ks_admission_repairs_total',
    help: 'Changes by others that this replica has undone',
    labelNames: ['kind'],
    registers,
  });

  return {
    registry,
    countReview({ webhook, verdict, seconds }) {
      const result = verdict.allowed ? 'admitted' : verdict.code >= 500 ? 'error' : 'denied';
      reviews.inc({ webhook, result });
      latency.observe({ webhook }, seconds);
    },
    countRepair: (kind) => repairs.inc({ kind }),
  };
}
