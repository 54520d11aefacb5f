import type { Store } from '../../../kube-client/informer.js';
import { claimFrom, type Claim, type Hold, type Lease } from './claim.js';
import type { Clock } from './clock.js';

/** A claim as this replica saw it. */
export interface SeenClaim extends Claim {
  /** For each hold, when its lifetime ends, counted from the first sight of its token. */
  readonly expiries: readonly number[];
}

/** The claims that this replica knows of, from its watch and its own calls. It may be out of date. */
export class ClaimBook implements Store<Lease> {
  private claims = new Map<string, SeenClaim>();

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.claims.size;
  }

  get(name: string): SeenClaim | undefined {
    return this.claims.get(name);
  }

  values(): SeenClaim[] {
    return [...this.claims.values()];
  }

  unexpiredHolds({ holds, expiries }: SeenClaim): Hold[] {
    const now = this.clock.now();
    return holds.filter((_hold, index) => (expiries[index] ?? Infinity) > now);
  }

  rebuild(): ReturnType<Store<Lease>['rebuild']> {
    const next = new Map<string, SeenClaim>();
    return {
      add: (lease) => next.set(lease.metadata.name, this.see(lease)),
      commit: () => (this.claims = next),
    };
  }

  put(lease: Lease): void {
    this.claims.set(lease.metadata.name, this.see(lease));
  }

  /** Enters the answer to a call, unless the entry has changed since the call began: it may be the newer. */
  putAnswer(lease: Lease, entryAtCall: SeenClaim | undefined): SeenClaim {
    const claim = this.see(lease);
    if (this.claims.get(claim.name) === entryAtCall) this.claims.set(claim.name, claim);
    return claim;
  }

  remove(lease: Lease): void {
    this.forget(lease.metadata);
  }

  /** Keeps a successor of the same name. */
  forget({ name, uid }: Pick<Claim, 'name' | 'uid'>): void {
    if (this.claims.get(name)?.uid === uid) this.claims.delete(name);
  }

  private see(lease: Lease): SeenClaim {
    const claim = claimFrom(lease);
    const before = this.claims.get(claim.name);
    const expiries = claim.holds.map(
      ({ token }) =>
        before?.expiries[before.holds.findIndex((hold) => hold.token === token)] ??
        this.clock.now() + claim.lifetimeMs,
    );
    return { ...claim, expiries };
  }
}
