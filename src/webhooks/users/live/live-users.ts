import { LEASE } from '../../../k8s/builtin-resources.js';
import { messageOf } from '../../../output/errors.js';
import { Informer, type CacheStatus } from '../../../kube-client/informer.js';
import { USER } from '../resources.js';
import {
  FREE,
  TAKEN,
  type AddressWrite,
  type Availability,
  type EmailMatch,
  type UserDirectory,
} from '../directory.js';
import type { LiveContext, LivePart } from '../../live/part.js';
import { CLAIM_LABEL, type Lease } from './claim.js';
import { MONOTONIC_CLOCK } from './clock.js';
import { MAX_CLAIMS, MAX_WAITING_REVIEWS } from './limits.js';
import { ReplicaState } from './replica-state.js';
import { isCurrent, Reservation } from './reservation.js';
import { Sweeper } from './sweeper.js';

const DEFAULTS = { clock: MONOTONIC_CLOCK, maxClaims: MAX_CLAIMS, maxWaiting: MAX_WAITING_REVIEWS };

interface Following {
  readonly state: ReplicaState;
  readonly users: Informer;
  readonly leases: Informer<Lease>;
  readonly sweeper: Sweeper;
}

function follow({ client, log, namespace }: LiveContext, { clock, maxClaims }: typeof DEFAULTS): Following {
  const sweeper = new Sweeper(() => state.sweep(), log);
  const state: ReplicaState = new ReplicaState({
    client,
    namespace,
    clock,
    maxClaims,
    onUserDeleted: () => sweeper.hurry(),
  });
  const users = new Informer(client, { type: USER, store: state.users, log });
  const claims = { name: 'e-mail claims', namespace, labelSelector: CLAIM_LABEL };
  const leases = new Informer<Lease>(client, { ...claims, type: LEASE, store: state.book, log });
  leases.start();
  users.start();
  return { state, users, leases, sweeper };
}

const unknown = (cause: string): Availability => ({ is: 'unknown', cause });

/** The users of a real cluster, whose addresses stay unique however many replicas review them. */
export class LiveUsers implements UserDirectory, LivePart {
  private following: Following | undefined;
  private waiting = 0;

  constructor(
    private readonly context: LiveContext,
    readonly match: EmailMatch,
    private readonly settings = DEFAULTS,
  ) {}

  setActive(active: boolean): void {
    if (active) {
      this.following ??= follow(this.context, this.settings);
    } else if (this.following) {
      const { users, leases, sweeper } = this.following;
      for (const part of [users, leases, sweeper]) part.stop();
      this.following = undefined;
    }
  }

  /** Not the claims: a replica that cannot list them must stay ready, since logins need none. */
  caches(): CacheStatus[] {
    return this.following ? [this.following.users] : [];
  }

  isShared(user: string, address: string, match: EmailMatch): boolean {
    return this.following?.state.users.index.hasRival(user, address, match) ?? false;
  }

  reserve(write: AddressWrite): Availability | Promise<Availability> {
    if (!this.following) return unknown('this replica is not following users');
    const { state, users } = this.following;
    if (write.dryRun && isCurrent(users))
      return this.isShared(write.user, write.address, this.match) ? TAKEN : FREE;
    if (this.waiting >= this.settings.maxWaiting) {
      return unknown(`${this.waiting} other reviews are waiting for the API server`);
    }
    this.waiting++;
    return new Reservation(state, users, write, this.match)
      .settle()
      .catch((error: unknown) => unknown(messageOf(error)))
      .finally(() => this.waiting--);
  }
}
