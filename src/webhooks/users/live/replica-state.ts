import type { KubeObject } from '../../../k8s/resource.js';
import type { Store } from '../../../kube-client/store.js';
import { AddressIndex, addressOf } from '../address.js';
import { LeaseStore, type LeaseStoreOptions, type SeenLease, type SettledLease } from './lease-store.js';
import { digestOf, leaseNameOf, type EmailLease, type Hold } from './lease.js';

/** This timeout leaves time for a second try, on a new connection, within the shortest webhook timeout in use. */
export const CALL_TIMEOUT_MS = 4000;

// Forgetting a uid is safe. It only makes a hold last until it expires.
const MAX_REMEMBERED_UIDS = 10_000;
// Keeps a sweep short, so that the Leases of an import do not delay those of deleted Users.
const SETTLED_PER_SWEEP = 200;

/**
 * What one replica knows of Users and e-mail Leases. It is the store of the User informer. It has no timer or
 * watch of its own, so that the model test can drive it.
 */
export class ReplicaState implements Store<KubeObject> {
  index = new AddressIndex();
  readonly leases: LeaseStore;
  private readonly uids = new Map<string | undefined, 'stored' | 'deleted'>();

  constructor(
    readonly options: LeaseStoreOptions,
    private readonly onUserDeleted: () => void,
  ) {
    this.leases = new LeaseStore(options, ({ user, address }) => {
      const stored = this.index.addressOf(user);
      return stored !== '' && digestOf(stored) === address;
    });
  }

  rebuild(): ReturnType<Store<KubeObject>['rebuild']> {
    const next = new AddressIndex();
    const { pending, settled } = this.leases;
    const holders = new Set([...settled.values()].map(({ userUid }) => userUid));
    for (const { holds } of pending.values()) for (const { uid } of holds) holders.add(uid);
    return {
      add: (user) => {
        next.set(user.metadata.name, addressOf(user));
        if (holders.has(user.metadata.uid)) this.noteUid(user.metadata.uid, 'stored');
      },
      commit: () => {
        this.index = next;
        for (const name of [...pending.keys()]) this.leases.settle(name);
      },
    };
  }

  put(user: KubeObject): void {
    const address = addressOf(user);
    if (!this.index.set(user.metadata.name, address)) return;
    this.noteUid(user.metadata.uid, 'stored');
    this.leases.settle(leaseNameOf(address));
  }

  remove({ metadata: { name, uid } }: KubeObject): void {
    this.index.delete(name);
    this.noteUid(uid, 'deleted');
    this.onUserDeleted();
  }

  noteUid(uid: string | undefined, state: 'stored' | 'deleted'): void {
    if (!uid || this.uids.get(uid) === 'deleted') return;
    this.uids.set(uid, state);
    if (this.uids.size > MAX_REMEMBERED_UIDS) this.uids.delete(this.uids.keys().next().value);
  }

  wasStored(uid: string | undefined): boolean {
    return this.uids.has(uid);
  }

  /** The holds that have not expired, and whose Users have not been seen deleted. */
  activeHolds({ holds, expiries }: SeenLease): Hold[] {
    const now = this.options.clock.now();
    return holds.filter(
      ({ uid }, index) => (expiries[index] ?? Infinity) > now && this.uids.get(uid) !== 'deleted',
    );
  }

  /** Removes the holds that have ended, and deletes Leases that have none left. Returns true if more are due. */
  async sweep(): Promise<boolean> {
    const { pending, settled } = this.leases;
    // Each Lease is looked up again before its write, since another replica may have swept it meanwhile.
    for (const name of [...pending.keys()]) {
      const lease = pending.get(name);
      if (!lease) continue;
      const holds = this.activeHolds(lease);
      if (!holds.length || holds.length < lease.holds.length) await this.trim({ ...lease, holds });
    }

    const due = [...settled.keys()].filter((name) => this.hasEnded(settled.get(name)));
    // Replicas start at random places, so that they seldom delete the same Lease twice.
    const start = Math.floor(Math.random() * due.length);
    for (const name of [...due.slice(start), ...due.slice(0, start)].slice(0, SETTLED_PER_SWEEP)) {
      const lease = settled.get(name);
      if (this.hasEnded(lease)) await this.trim({ name, resourceVersion: lease.resourceVersion, holds: [] });
    }
    return due.length > SETTLED_PER_SWEEP;
  }

  private hasEnded(lease: SettledLease | undefined): lease is SettledLease {
    return (
      !!lease && (lease.expiry <= this.options.clock.now() || this.uids.get(lease.userUid) === 'deleted')
    );
  }

  private async trim(lease: EmailLease): Promise<void> {
    const call = { timeoutMs: CALL_TIMEOUT_MS };
    if (!(await this.leases.write(lease, call))) await this.leases.read(lease.name, call);
  }
}
