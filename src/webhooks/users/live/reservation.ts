import type { KubeObject } from '../../../k8s/resource.js';
import { ApiError } from '../../../kube-client/api-error.js';
import type { CallOptions, Page } from '../../../kube-client/client.js';
import type { Informer } from '../../../kube-client/informer.js';
import { resourcePath } from '../../../kube-client/paths.js';
import { USER } from '../resources.js';
import { addressOf, mailboxOf } from '../address.js';
import { FREE, TAKEN, type AddressWrite, type Availability, type EmailMatch } from '../directory.js';
import type { SeenClaim } from './claim-book.js';
import { claimNameOf, emptyClaim, holdFor, type Hold } from './claim.js';
import { blocks, isSpent, withHold, type StoredUser } from './holds.js';
import {
  CALL_TIMEOUT_MS,
  MAX_HOLDS_PER_CLAIM,
  MAX_HOLDS_PER_USER,
  MAX_INDEX_AGE_MS,
  PATIENCE_MS,
  REVIEW_BUDGET_MS,
} from './limits.js';
import type { ReplicaState } from './replica-state.js';

const POLL_MS = { first: 10, last: 250 };

export type IndexStatus = Pick<Informer, 'ageMs' | 'crdMissing' | 'failure' | 'refresh'>;

export function isCurrent(index: IndexStatus): boolean {
  return !index.crdMissing && index.ageMs <= MAX_INDEX_AGE_MS;
}

/** One write's attempt to get its address. See docs/users.md for why it is safe. */
export class Reservation {
  private readonly startedAt: number;

  constructor(
    private readonly state: ReplicaState,
    private readonly index: IndexStatus,
    private readonly write: AddressWrite,
    private readonly match: EmailMatch,
  ) {
    this.startedAt = state.clock.now();
  }

  /** Throws when it cannot tell. */
  async settle(): Promise<Availability> {
    if (await this.isStoredByRival()) return TAKEN;
    if (this.write.dryRun) return FREE;
    if (await this.isNameTaken()) return { is: 'name-taken' };
    const outcome = await this.claim();
    // Asked again: only an index that is young enough now has seen every write whose claim has expired.
    return outcome === FREE && (await this.isStoredByRival()) ? TAKEN : outcome;
  }

  private async isStoredByRival(): Promise<boolean> {
    await this.untilIndexIsCurrent();
    const { user, address, dryRun } = this.write;
    for (const rival of this.state.users.index.rivals(user, address, this.match)) {
      // The index may not yet have seen the rival give the address up.
      if (dryRun || this.collidesWith(await this.readUser(rival))) return true;
    }
    return false;
  }

  /** Such a create would be admitted and never stored, and its claim would keep out the retry under another name. */
  private async isNameTaken(): Promise<boolean> {
    const { creates, uid, user, address } = this.write;
    const known = this.state.users.index.addressOf(user);
    if (!creates || !uid || !known || known === address) return false;
    const stored = await this.readUser(user);
    return stored !== undefined && stored.uid !== uid;
  }

  private async untilIndexIsCurrent(): Promise<void> {
    const { index } = this;
    if (index.crdMissing && !(await index.refresh(CALL_TIMEOUT_MS))) throw this.indexError();
    // An old index is being listed again already, and to ask for more lists would only slow that down.
    while (index.ageMs > MAX_INDEX_AGE_MS) if (!(await this.wait())) throw this.indexError();
  }

  private indexError(): Error {
    const { ageMs, failure } = this.index;
    const state = ageMs === Infinity ? 'has not synced' : `is ${Math.round(ageMs / 1000)} s old`;
    return new Error(`the index of users ${state}${failure ? `: ${failure}` : ''}`);
  }

  private async claim(): Promise<Availability> {
    const { claims, book } = this.state;
    const name = claimNameOf(this.write.address);
    const mine = holdFor(this.write);
    if (!book.get(name) && (await this.call((call) => claims.write(emptyClaim(name), [mine], call))))
      return FREE;
    for (;;) {
      const claim = await this.call((call) => claims.read(name, call));
      const holds = await this.unspentHolds(claim, mine);
      if (holds === 'taken') return TAKEN;
      if (holds.some((hold) => blocks(hold, mine, this.match))) {
        if (!(await this.wait())) return { is: 'claimed', forSeconds: this.secondsLeft(claim) };
      } else if (await this.join(claim, withHold(holds, mine))) return FREE;
    }
  }

  private join(claim: SeenClaim, holds: readonly Hold[]): Promise<boolean> {
    if (holds.length > MAX_HOLDS_PER_CLAIM)
      throw new Error('there are too many recent writes to this mailbox');
    return this.call((call) => this.state.claims.write(claim, holds, call));
  }

  /** Asks the API server about the users whose holds are in the way, or about all when room is short. */
  private async unspentHolds(claim: SeenClaim, mine: Hold): Promise<Hold[] | 'taken'> {
    const { sightings } = this.state.users;
    let holds = this.state.standingHolds(claim);
    const doubtful =
      holds.length >= MAX_HOLDS_PER_USER ? holds : holds.filter((hold) => blocks(hold, mine, this.match));
    for (const name of new Set(doubtful.map(({ user }) => user).filter(Boolean))) {
      // Before the read: "stored, then absent" means deleted, but "absent, then stored" does not.
      const seenStored = new Set(holds.filter(({ uid }) => sightings.wasStored(uid)));
      const user = await this.readUser(name);
      if (name !== mine.user && this.collidesWith(user)) return 'taken';
      holds = holds.filter((hold) => hold.user !== name || !isSpent(hold, user, seenStored.has(hold)));
    }
    return holds;
  }

  private collidesWith(user: StoredUser | undefined): boolean {
    const { address } = this.write;
    if (!user) return false;
    return this.match === 'exact' ? user.address === address : mailboxOf(user.address) === mailboxOf(address);
  }

  /** A list of one, which is as current as a get and needs no further permission. */
  private async readUser(name: string): Promise<StoredUser | undefined> {
    const query = { fieldSelector: `metadata.name=${name}` };
    const page = await this.call((call) =>
      this.state.client.request<Page<KubeObject>>('GET', resourcePath(USER), { ...call, query }),
    );
    const [user] = page.items;
    if (!user) return undefined;
    const { uid, resourceVersion } = user.metadata;
    this.state.users.sightings.note(uid, 'stored');
    return { uid, resourceVersion, address: addressOf(user) };
  }

  /** Tries twice if the first gets no answer. A write that did arrive makes the second a harmless conflict. */
  private async call<T>(send: (options: CallOptions) => Promise<T>): Promise<T> {
    const timeLeft = (): number => Math.min(CALL_TIMEOUT_MS, REVIEW_BUDGET_MS - this.elapsedMs);
    if (timeLeft() <= 0)
      throw new Error(`the API server did not settle it within ${REVIEW_BUDGET_MS / 1000} s`);
    try {
      return await send({ timeoutMs: timeLeft() });
    } catch (error) {
      if (error instanceof ApiError || timeLeft() <= 0) throw error;
      return send({ timeoutMs: timeLeft() });
    }
  }

  /** False, at once, when patience has run out. */
  private async wait(): Promise<boolean> {
    if (this.elapsedMs >= PATIENCE_MS) return false;
    await this.state.clock.sleep(Math.min(POLL_MS.first + this.elapsedMs / 2, POLL_MS.last));
    return true;
  }

  private secondsLeft({ expiries }: SeenClaim): number {
    const last = expiries.reduce((a, b) => Math.max(a, b));
    return Math.max(1, Math.ceil((last - this.state.clock.now()) / 1000));
  }

  private get elapsedMs(): number {
    return this.state.clock.now() - this.startedAt;
  }
}
