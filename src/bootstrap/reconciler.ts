import { pathOf } from '../k8s/webhook-configuration.js';
import type { Action, Report, Serve, ServingCertificate } from './actions.js';
import { everyEntryTrusts, ourEntries } from '../registration/configurations.js';
import { takeSnapshot, type Gateway, type Outcome } from './gateway.js';
import { GUARD_ENTRY, PROBE_ENTRY } from '../registration/names.js';
import type { Observation, Settings, Snapshot, Streak, TargetState } from './observation.js';
import { obstacleIn } from './plan.js';
import { peersOf } from './replicas/announcement.js';
import { Membership, type Clock } from './replicas/membership.js';
import { targetOf } from '../registration/webhook-address.js';
import type { Intent } from './trust/intent.js';
import { isValid, type Authority } from './trust/keyring.js';
import { publishedBundle } from './trust/publication.js';

const LONGEST_LOOK_MS = 30_000;

/** All that a replica touches, so that a model can stand in for the world. */
export interface Dependencies {
  readonly gateway: Gateway;
  readonly clock: Clock;
  readonly plan: (observed: Observation, now: number) => Action[];
  mint(now: number): Promise<Authority>;
  /** Issues the certificate, and serves it. */
  serve(action: Serve): Promise<void>;
  probeStreak(): Streak | undefined;
  targetState(): Promise<TargetState>;
  onSnapshot(snapshot: Snapshot): void;
  report(report: Report): void;
}

export interface PassResult {
  /** Something has changed since the snapshot, so another pass is due at once. */
  readonly again: boolean;
  readonly failures: readonly unknown[];
}

/** One replica's part in keeping trust and the takeover: observe, plan, act. */
export class Reconciler {
  readonly membership: Membership;
  serving: ServingCertificate | undefined;
  obstacle: string | undefined;

  private admitted = false;
  private lastIntent: Intent | undefined;
  private tookOver = false;
  private published: { readonly bundle: string; readonly since: number } | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly world: Dependencies,
  ) {
    this.membership = new Membership(world.gateway, settings, world.clock);
  }

  get unreadyReason(): string | undefined {
    if (!this.serving) return this.obstacle ?? 'waiting for a CA to sign our certificate';
    if (!isValid(this.serving, this.world.clock.now())) return 'our certificate has expired';
    return this.admitted
      ? undefined
      : 'waiting for the registration to hold our CA, and only paths that we serve';
  }

  async pass(): Promise<PassResult> {
    const { gateway, clock, plan } = this.world;
    // Before the reads, so that a certificate from a CA that has since been replaced ends no later than expected.
    const now = clock.now();
    const observed = await this.observe();
    // The reads may have corrected the clock, or taken so long that they are no basis for a write.
    if (Math.abs(clock.now() - now) > LONGEST_LOOK_MS) return { again: true, failures: [] };
    const actions = plan(observed, now);
    this.tookOver = observed.secret?.intent.target !== undefined && (this.tookOver || !actions.length);

    // A replica that can never serve must not become the newest.
    const announces = this.serving !== undefined || this.obstacle === undefined;
    const steps = [
      ...actions.map((action) => () => this.perform(action, observed, now)),
      ...(announces ? [() => this.membership.announce(observed.peers, { ca: this.serving?.ca.id })] : []),
      ...this.membership.lapsed(observed.peers).map((lease) => () => gateway.removeLease(lease)),
    ];
    let again = false;
    const failures: unknown[] = [];
    for (const step of steps) {
      // One forbidden write must not hold up the others.
      const outcome = await step().catch((error: unknown) => void failures.push(error));
      again ||= outcome === 'written' || outcome === 'lost';
    }
    return { again, failures };
  }

  /** Lets the others move the entries away while we still answer. */
  async announceLeaving(): Promise<void> {
    if (!this.serving) return;
    const peers = peersOf(await this.world.gateway.readLeases());
    await this.membership.announce(peers, { ca: this.serving.ca.id, leaving: true });
  }

  private async observe(): Promise<Observation> {
    const { settings, world } = this;
    const targetState = await world.targetState();
    const snapshot = await takeSnapshot(world.gateway);
    world.onSnapshot(snapshot);
    this.obstacle = obstacleIn(snapshot, settings.namespace);
    this.lastIntent = snapshot.secret?.intent ?? this.lastIntent;
    // For good: once we are in the Service, a tampered bundle calls for repair, not for leaving it.
    this.admitted ||= this.fitsRegistration(snapshot);
    const { serving, lastIntent, tookOver } = this;
    const streaks = { publishedStreak: this.timePublication(snapshot), probeStreak: world.probeStreak() };
    return { ...snapshot, ...streaks, settings, serving, lastIntent, tookOver, targetState };
  }

  private fitsRegistration({ configurations, peers }: Snapshot): boolean {
    const { name: ownName, target, paths } = this.settings;
    const calledOnUs = ourEntries(configurations).filter(
      ({ name, clientConfig }) =>
        name !== PROBE_ENTRY && name !== GUARD_ENTRY && targetOf(clientConfig) === target,
    );
    return (
      this.serving !== undefined &&
      peers.some(({ lease, ca }) => lease.metadata.name === ownName && ca !== undefined) &&
      everyEntryTrusts(configurations, this.serving.ca) &&
      calledOnUs.every((entry) => paths.includes(pathOf(entry)))
    );
  }

  private timePublication(snapshot: Snapshot): Streak | undefined {
    const bundle = publishedBundle(snapshot);
    const uptime = this.world.clock.uptime();
    if (bundle !== this.published?.bundle)
      this.published = bundle === undefined ? undefined : { bundle, since: uptime };
    return this.published && { subject: this.published.bundle, ms: uptime - this.published.since };
  }

  private async perform(action: Action, { secret }: Observation, now: number): Promise<Outcome> {
    const { world } = this;
    if (action.kind === 'serve') {
      await world.serve(action);
      this.serving = action;
      return 'written';
    }
    let outcome: Outcome;
    if (action.kind === 'store') {
      const keyring = action.mint ? { ...action.keyring, next: await world.mint(now) } : action.keyring;
      outcome = await world.gateway.writeSecret(secret, action.intent, keyring);
    } else {
      outcome = await world.gateway.change(action);
    }
    if (outcome === 'written' && action.report) world.report(action.report);
    return outcome;
  }
}
