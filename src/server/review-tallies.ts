import { Counter, type Metric, type Registry } from 'prom-client';
import type { ReviewRecord } from './routes.js';

const LATENCY = 'ks_admission_review_duration_seconds';
const BOUNDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, Infinity];

interface Tally {
  readonly results: { admitted: number; denied: number; error: number };
  readonly buckets: { readonly bound: number; count: number }[];
  seconds: number;
}

function latencySamples(webhook: string, { buckets, seconds }: Tally): object[] {
  let count = 0;
  return [
    ...buckets.map((bucket) => ({
      metricName: `${LATENCY}_bucket`,
      labels: { le: bucket.bound === Infinity ? '+Inf' : bucket.bound, webhook },
      value: (count += bucket.count),
    })),
    { metricName: `${LATENCY}_sum`, labels: { webhook }, value: seconds },
    { metricName: `${LATENCY}_count`, labels: { webhook }, value: count },
  ];
}

/** Plain counts that prom-client reads at a scrape. Its own hashing of labels took 6% of a review. */
export class ReviewTallies {
  private readonly tallies = new Map<string, Tally>();

  constructor(registry: Registry, webhooks: readonly string[]) {
    const { tallies } = this;
    for (const webhook of webhooks) this.tallyOf(webhook);
    new Counter({
      name: 'ks_admission_reviews_total',
      help: 'Reviews answered',
      labelNames: ['webhook', 'result'],
      registers: [registry],
      collect() {
        this.reset();
        for (const [webhook, { results }] of tallies) {
          for (const [result, count] of Object.entries(results)) this.inc({ webhook, result }, count);
        }
      },
    });
    // Its Histogram cannot be given totals, and a registry asks no more of a metric than this.
    const about = {
      name: LATENCY,
      help: 'Time to answer a review',
      type: 'histogram',
      labelNames: ['webhook'],
    };
    const get = (): object => ({ ...about, values: [...tallies].flatMap((each) => latencySamples(...each)) });
    registry.registerMetric({ ...about, get } as unknown as Metric);
  }

  count({ webhook, verdict, seconds }: ReviewRecord): void {
    const tally = this.tallyOf(webhook);
    tally.results[verdict.allowed ? 'admitted' : verdict.code >= 500 ? 'error' : 'denied']++;
    tally.seconds += seconds;
    const bucket = tally.buckets.find(({ bound }) => seconds <= bound);
    if (bucket) bucket.count++;
  }

  private tallyOf(webhook: string): Tally {
    let tally = this.tallies.get(webhook);
    if (!tally) {
      const buckets = BOUNDS.map((bound) => ({ bound, count: 0 }));
      tally = { results: { admitted: 0, denied: 0, error: 0 }, buckets, seconds: 0 };
      this.tallies.set(webhook, tally);
    }
    return tally;
  }
}
