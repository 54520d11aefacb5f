import type { Gateway, Outcome } from '../gateway.js';
import type { Settings } from '../observation.js';
import { RENEW_MS, renewed, type Announcement, type Lease, type Peer } from './announcement.js';
import { LapseTracker } from './lapses.js';

export interface Clock {
  /** The cluster's time of day. It may jump. */
  now(): number;
  /** Steady, for measuring waits. */
  uptime(): number;
}

/** Keeps this replica's Lease true and fresh, and clears away those of replicas that have died. */
export class Membership {
  private readonly lapses = new LapseTracker();
  private startedAt: number | undefined;
  private renewedAt = -Infinity;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  private get blankLease(): Lease {
    return { metadata: { name: this.settings.name, namespace: this.settings.namespace } };
  }

  /** A mere renewal counts as `unchanged`: it makes nothing that was read out of date. */
  async announce(
    peers: readonly Peer[],
    { ca, leaving }: Pick<Announcement, 'ca' | 'leaving'>,
  ): Promise<Outcome> {
    const { name, release, target, paths } = this.settings;
    const own = peers.find(({ lease }) => lease.metadata.name === name);
    const isNews = !own || own.ca !== ca || own.leaving !== leaving;
    if (!isNews && this.clock.uptime() - this.renewedAt < RENEW_MS) return 'unchanged';

    const now = this.clock.now();
    this.startedAt ??= Math.max(now, ...peers.map(({ startedAt }) => startedAt + 1));
    const announcement = { startedAt: this.startedAt, release, target, paths: [...paths], ca, leaving };
    const outcome = await this.gateway.writeLease(renewed(own?.lease ?? this.blankLease, announcement, now));
    if (outcome === 'lost' && !own) {
      // It exists, but an edit has made it unreadable or taken its label.
      await this.leave();
    }
    if (outcome === 'lost') return outcome;
    this.renewedAt = this.clock.uptime();
    return isNews ? outcome : 'unchanged';
  }

  lapsed(peers: readonly Peer[]): Lease[] {
    const others = peers
      .map(({ lease }) => lease)
      .filter(({ metadata }) => metadata.name !== this.settings.name);
    return this.lapses.lapsed(others, this.clock.uptime());
  }

  async leave(): Promise<void> {
    await this.gateway.removeLease(this.blankLease);
  }
}
