import type { Lease } from '../../k8s/resource.js';
import { annotated, ourConfiguration } from '../../registration/configurations.js';
import { CONFIGURATION_NAME, OWNER_ANNOTATION } from '../../registration/names.js';
import type { Gateway, WriteOutcome } from '../gateway.js';
import type { Settings, Snapshot } from '../observation.js';
import { obstacleIn } from '../plan.js';
import {
  announcementText,
  FALLBACK_ANNOTATION,
  fallbackLeasesIn,
  LAPSE_MS,
  RENEW_MS,
  renewalOf,
  renewed,
  type Announcement,
  type Peer,
} from './peers.js';

// After a longer gap in our own reads, the others may have been as cut off as we were.
const LONGEST_GAP_MS = LAPSE_MS / 2;

export interface ReplicaClock {
  /** The cluster's time of day. It may jump. */
  now(): number;
  /** Monotonic, for measuring waits. */
  uptime(): number;
}

/** Finds the Leases that are no longer renewed. It times them itself, and never trusts another replica's clock. */
export class LapseTracker {
  private firstSeen = new Map<string, number>();
  private lastLook = -Infinity;

  lapsed(leases: readonly Lease[], uptime: number): Lease[] {
    const known = uptime - this.lastLook > LONGEST_GAP_MS ? undefined : this.firstSeen;
    this.firstSeen = new Map(leases.map(renewalOf).map((key) => [key, known?.get(key) ?? uptime]));
    this.lastLook = uptime;
    const lapsed = leases.filter(
      (lease) => uptime - (this.firstSeen.get(renewalOf(lease)) ?? uptime) > LAPSE_MS,
    );
    // A delete that a dead webhook blocks takes seconds to fail, so it is not tried at every pass.
    for (const lease of lapsed) this.firstSeen.set(renewalOf(lease), uptime - LAPSE_MS + RENEW_MS);
    return lapsed;
  }
}

/** Keeps this replica's Lease current, and deletes those of replicas that have died. */
export class Membership {
  /** Set from a failed write of the Lease until one succeeds. */
  leaseFailure: { readonly error: unknown; isCovered: boolean } | undefined;

  private readonly lapses = new LapseTracker();
  private startedAt: number | undefined;
  private renewedAt = -Infinity;
  private fallbackWrites = 0;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: Settings,
    private readonly clock: ReplicaClock,
  ) {}

  private get blankLease(): Lease {
    return { metadata: { name: this.settings.name, namespace: this.settings.namespace } };
  }

  /** A mere renewal counts as `unchanged`, since it makes nothing that was read out of date. */
  async announce(
    snapshot: Snapshot,
    state: Omit<Announcement, 'startedAt' | 'release' | 'target'>,
  ): Promise<WriteOutcome> {
    const { peers, secret } = snapshot;
    const { name, namespace, release, target } = this.settings;
    const [now, uptime] = [this.clock.now(), this.clock.uptime()];
    const own = peers.find(({ lease }) => lease.metadata.name === name);
    this.startedAt ??= Math.max(now, ...peers.map(({ startedAt }) => startedAt + 1));
    const announcement = { startedAt: this.startedAt, release, target, ...state };
    const isNews = !own || announcementText(own.lease) !== JSON.stringify(announcement);
    if (!isNews && uptime - this.renewedAt < RENEW_MS) return 'unchanged';

    // A write of the Lease may take seconds to fail, so only renewals try it again.
    const failure = this.leaseFailure;
    const mayFallBack = secret && !secret.intent.standDown && !obstacleIn(snapshot, namespace);
    let outcome: WriteOutcome;
    if (failure && mayFallBack && (isNews || !failure.isCovered)) {
      const metadata = { name, resourceVersion: String(++this.fallbackWrites) };
      outcome = await this.writeFallback(snapshot, name, renewed({ metadata }, announcement, now));
      failure.isCovered = outcome !== 'lost';
    } else {
      const stored = own?.fallback ? own.fallback.hides : own?.lease;
      outcome = await this.writeLease(renewed(stored ?? this.blankLease, announcement, now));
      // The Lease exists, but an edit has made it unreadable or removed its label.
      if (outcome === 'lost' && !stored) await this.gateway.removeLease(this.blankLease);
      if (outcome !== 'lost' && own?.fallback) outcome = await this.writeFallback(snapshot, name);
    }
    if (outcome === 'lost') return outcome;
    this.renewedAt = this.clock.uptime();
    return isNews ? outcome : 'unchanged';
  }

  lapsed(peers: readonly Peer[]): Peer[] {
    const others = peers.filter(({ lease }) => lease.metadata.name !== this.settings.name);
    const leases = this.lapses.lapsed(
      others.map(({ lease }) => lease),
      this.clock.uptime(),
    );
    return others.filter(({ lease }) => leases.includes(lease));
  }

  async evict({ lease, fallback }: Peer, snapshot: Snapshot): Promise<WriteOutcome> {
    if (!fallback) return this.gateway.removeLease(lease);
    return obstacleIn(snapshot, this.settings.namespace)
      ? 'unchanged'
      : this.writeFallback(snapshot, lease.metadata.name);
  }

  async leave(): Promise<void> {
    if (this.leaseFailure && this.fallbackWrites)
      await this.writeFallback(await this.gateway.readConfigurations(), this.settings.name);
    await this.gateway.removeLease(this.blankLease);
  }

  private async writeLease(lease: Lease): Promise<WriteOutcome> {
    try {
      const outcome = await this.gateway.writeLease(lease);
      this.leaseFailure = undefined;
      return outcome;
    } catch (error) {
      this.leaseFailure = { error, isCovered: false };
      throw error;
    }
  }

  /** Sets one replica's Lease in the fallback annotation. With no Lease, removes it. */
  private async writeFallback(
    { configurations }: Pick<Snapshot, 'configurations'>,
    name: string,
    lease?: Lease,
  ): Promise<WriteOutcome> {
    const current = ourConfiguration(configurations, 'validating');
    if (!current && !lease) return 'unchanged';
    const others = fallbackLeasesIn(configurations).filter(({ metadata }) => metadata.name !== name);
    const leases = lease ? [...others, lease] : others;
    const annotations = { [OWNER_ANNOTATION]: this.settings.namespace };
    const base = current ?? { metadata: { name: CONFIGURATION_NAME, annotations }, webhooks: [] };
    const configuration = annotated(base, {
      [FALLBACK_ANNOTATION]: leases.length ? JSON.stringify(leases) : undefined,
    });
    return this.gateway.change({ kind: 'write', type: 'validating', configuration });
  }
}
