import type { KubeClient } from '../../../kube-client/client.js';
import { ClaimBook, type SeenClaim } from './claim-book.js';
import { ClaimStore, type LeaseClient } from './claim-store.js';
import type { Hold } from './claim.js';
import type { Clock } from './clock.js';
import { CALL_TIMEOUT_MS } from './limits.js';
import { UserCache } from './user-cache.js';

export type ApiCalls = LeaseClient & Pick<KubeClient, 'request'>;

export interface Dependencies {
  readonly client: ApiCalls;
  readonly namespace: string;
  readonly clock: Clock;
  readonly maxClaims: number;
  readonly onUserDeleted: () => void;
}

/** All that one replica knows of users and claims. It has no timer or watch of its own, so a model can drive it. */
export class ReplicaState {
  readonly client: ApiCalls;
  readonly clock: Clock;
  readonly book: ClaimBook;
  readonly claims: ClaimStore;
  readonly users: UserCache;

  constructor({ client, namespace, clock, maxClaims, onUserDeleted }: Dependencies) {
    this.client = client;
    this.clock = clock;
    this.book = new ClaimBook(clock);
    this.claims = new ClaimStore(client, namespace, this.book, maxClaims);
    this.users = new UserCache(this.book, onUserDeleted);
  }

  /** The holds that are not known to be over: neither expired, nor of a user that was seen deleted. */
  standingHolds(claim: SeenClaim): Hold[] {
    return this.book.unexpiredHolds(claim).filter(({ uid }) => !this.users.sightings.wasDeleted(uid));
  }

  /** Takes the holds that are over out of every claim, and deletes the claims that have none left. */
  async sweep(): Promise<void> {
    const call = { timeoutMs: CALL_TIMEOUT_MS };
    for (const { name } of this.book.values()) {
      // Looked up again, since another replica may have got there first.
      const claim = this.book.get(name);
      if (!claim) continue;
      const holds = this.standingHolds(claim);
      if (holds.length && holds.length === claim.holds.length) continue;
      if (!(await this.claims.write(claim, holds, call))) await this.claims.read(name, call);
    }
  }
}
