// The real reconciler and plan, stopped before each read and each write until the model lets it go on.
import { ourEntries } from '../../../src/registration/configurations.js';
import { PROBE_ENTRY } from '../../../src/registration/names.js';
import { plan } from '../../../src/bootstrap/plan.js';
import { Reconciler } from '../../../src/bootstrap/reconciler.js';
import { targetOf } from '../../../src/registration/webhook-address.js';
import { expectedToken } from '../../../src/bootstrap/trust/publication.js';
import { pathOf } from '../../../src/k8s/webhook-configuration.js';
import { LIFETIMES, SETTLE_MS, type Store } from './store.js';

/** A deliberate fault in the product, which the model must catch. */
export interface Mutation {
  plan?: typeof plan;
  gateway?: (gateway: any) => any;
}

export class ModelReplica {
  readonly reconciler: Reconciler;
  passes = 0;
  /** It stalled for so long that the others took it for dead. */
  evicted = false;

  private token: string | undefined;
  private streak: { subject: string; ms: number; since: number } | undefined;
  private resume = () => {};
  private onPause = () => {};
  private crash: unknown;

  constructor(
    private readonly store: Store,
    readonly flags: { name: string; target: string; paths: string[]; release: string },
    mutation: Mutation,
  ) {
    const gateway = store.gateway(() => this.turn());
    const settings = { ...flags, namespace: 'ks-admission', settleMs: SETTLE_MS, lifetimes: LIFETIMES };
    this.reconciler = new Reconciler(settings, {
      gateway: mutation.gateway?.(gateway) ?? gateway,
      clock: { now: () => store.now, uptime: () => store.uptime },
      plan: mutation.plan ?? plan,
      mint: async (now) => store.mint(now),
      serve: async ({ ca }) => {
        await this.turn();
        if (!store.keyring?.signing && ca.id === store.keyring?.next?.id) store.onEarlySigning();
      },
      probeStreak: () => this.streak,
      targetState: async () => 'complete',
      onSnapshot: (snapshot) => {
        const token = this.reconciler.serving && expectedToken(snapshot);
        if (token !== this.token) this.streak = undefined;
        this.token = token;
      },
      report: () => undefined,
    });
    this.run().catch((error) => {
      this.crash = error;
      this.onPause();
    });
  }

  get ready() {
    return this.reconciler.unreadyReason === undefined;
  }

  private turn() {
    this.onPause();
    return new Promise<void>((resolve) => (this.resume = resolve));
  }

  private async run() {
    for (;;) {
      await this.turn();
      const { failures } = await this.reconciler.pass();
      if (failures.length) throw failures[0];
      this.passes++;
    }
  }

  /** Lets one read or write happen. */
  async step() {
    await new Promise<void>((resolve) => {
      this.onPause = resolve;
      this.resume();
    });
    if (this.crash) throw this.crash;
  }

  /** The first API server calls the probe entry that it knows, on any ready replica behind that target. */
  probe(replicas: ModelReplica[]) {
    if (!this.token) return;
    const { store } = this;
    const entry = ourEntries(store.backlogs[0][0].configurations).find(({ name }) => name === PROBE_ENTRY);
    const trusted = store.authoritiesIn(entry?.clientConfig.caBundle).map(({ id }) => id);
    const answers = ({ ready, flags, reconciler }: ModelReplica) =>
      ready && flags.target === targetOf(entry!.clientConfig) && trusted.includes(reconciler.serving!.ca.id);
    const since = this.streak?.since ?? store.uptime;
    const answered = entry && pathOf(entry).endsWith(this.token) && replicas.some(answers);
    this.streak = answered ? { subject: this.token, since, ms: store.uptime - since } : undefined;
  }
}
