import { LEASE, type Lease } from '../../../k8s/resource.js';
import { hasStatus, type CallOptions, type KubeClient } from '../../../kube-client/client.js';
import type { Store } from '../../../kube-client/store.js';
import { holdsIn, leaseObject, lifetimeOf, type EmailLease, type Hold } from './lease.js';

/** A monotonic clock. No wall clock is ever read, since those of replicas may be hours apart. */
export interface ElapsedClock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

export interface LeaseStoreOptions {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'update' | 'delete' | 'request'>;
  readonly namespace: string;
  readonly clock: ElapsedClock;
  readonly maxPending: number;
}

export interface SeenLease extends EmailLease {
  /** When each hold expires, counted from the time at which this replica first saw its token. */
  readonly expiries: readonly number[];
}

/** All that is needed to delete a Lease whose only write has been stored. An import leaves one for each User. */
export interface SettledLease {
  readonly resourceVersion?: string;
  readonly userUid?: string;
  readonly expiry: number;
}

type KnownLease = SeenLease | SettledLease | undefined;

/**
 * Reads and writes e-mail Leases, and caches what its own calls and the watch show. Every write is a
 * compare-and-swap, so the cache may be out of date.
 */
export class LeaseStore implements Store<Lease> {
  /** Only pending Leases count towards the limit. A caller cannot make a settled one without storing a User. */
  readonly pending = new Map<string, SeenLease>();
  readonly settled = new Map<string, SettledLease>();
  private readonly creating = new Set<EmailLease>();

  /** @param isStored Whether the hold's User is known to have the hold's address. */
  constructor(
    private readonly options: LeaseStoreOptions,
    private readonly isStored: (hold: Hold) => boolean,
  ) {}

  known(name: string): KnownLease {
    return this.pending.get(name) ?? this.settled.get(name);
  }

  /** Updates the cache in place, so that a list of many Leases needs no second copy of them. */
  rebuild(): ReturnType<Store<Lease>['rebuild']> {
    const unlisted = new Set([...this.pending.keys(), ...this.settled.keys()]);
    return {
      add: (object) => {
        unlisted.delete(object.metadata.name);
        this.put(object);
      },
      commit: () => unlisted.forEach((name) => this.forget(name)),
    };
  }

  put(object: Lease): void {
    this.remember(this.see(object));
  }

  remove({ metadata: { name, uid } }: Lease): void {
    // Our own call may already have shown a newer Lease of this name.
    if ((this.pending.get(name)?.uid ?? uid) === uid) this.forget(name);
  }

  /** Moves a pending Lease to the settled ones if its write has been stored. */
  settle(name: string): void {
    const lease = this.pending.get(name);
    if (lease) this.remember(lease);
  }

  async read(name: string, call: CallOptions): Promise<SeenLease> {
    const { client, namespace } = this.options;
    const before = this.known(name);
    return this.noteAnswer(name, await client.get(LEASE, name, namespace, call), before);
  }

  /** Stores a Lease, or deletes it if it has no holds. Returns false if it has changed since it was read. */
  async write(lease: EmailLease, call: CallOptions): Promise<boolean> {
    const { client, namespace } = this.options;
    const object = leaseObject(lease, namespace);
    const before = this.known(lease.name);
    const isNew = lease.resourceVersion === undefined;
    try {
      let answer: Lease | undefined;
      if (isNew) {
        this.assertRoom();
        this.creating.add(lease);
        answer = await client.create(LEASE, object, call);
      } else if (lease.holds.length) answer = await client.update(LEASE, object, call);
      else await client.delete(LEASE, object, call);
      this.noteAnswer(lease.name, answer, before);
      return true;
    } catch (error) {
      // A create gets 404 when the namespace is missing.
      if (hasStatus(error, 409) || (!isNew && hasStatus(error, 404))) return false;
      throw error;
    } finally {
      this.creating.delete(lease);
    }
  }

  private assertRoom(): void {
    const { maxPending, namespace } = this.options;
    // The watch may deliver a new Lease before the answer to its create arrives.
    const unseen = [...this.creating].filter(({ name }) => !this.known(name));
    if (this.pending.size + unseen.length < maxPending) return;
    throw new Error(
      `the limit of ${maxPending} recent claims (e-mail Leases whose User is not stored) ` +
        `in namespace ${namespace} is reached`,
    );
  }

  /** Caches a call's answer, unless the watch has changed the cache since the call began and may be newer. */
  private noteAnswer(name: string, object: Lease | undefined, before: KnownLease): SeenLease {
    const lease = object && this.see(object);
    if (this.known(name) === before) {
      if (lease) this.remember(lease);
      else this.forget(name);
    }
    return lease ?? { name, holds: [], expiries: [] };
  }

  private see(object: Lease): SeenLease {
    const { name, uid, resourceVersion } = object.metadata;
    const [pending, settled] = [this.pending.get(name), this.settled.get(name)];
    const holds = holdsIn(object);
    // A settled Lease has no token in the cache. If it has changed, its hold's lifetime starts again.
    const otherwise =
      settled && settled.resourceVersion === resourceVersion
        ? settled.expiry
        : this.options.clock.now() + lifetimeOf(object);
    const expiries = holds.map(
      ({ token }) => pending?.expiries[pending.holds.findIndex((hold) => hold.token === token)] ?? otherwise,
    );
    return { name, uid, resourceVersion, holds, expiries };
  }

  private remember(lease: SeenLease): void {
    const { name, resourceVersion, holds, expiries } = lease;
    const [hold, expiry] = [holds[0], expiries[0]];
    this.forget(name);
    if (holds.length === 1 && hold && expiry !== undefined && this.isStored(hold)) {
      this.settled.set(name, { resourceVersion, userUid: hold.uid, expiry });
    } else this.pending.set(name, lease);
  }

  private forget(name: string): void {
    this.pending.delete(name);
    this.settled.delete(name);
  }
}
