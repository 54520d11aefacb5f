import { LEASE } from '../../../k8s/builtin-resources.js';
import { hasStatus } from '../../../kube-client/api-error.js';
import type { CallOptions, KubeClient } from '../../../kube-client/client.js';
import type { ClaimBook, SeenClaim } from './claim-book.js';
import { emptyClaim, leaseFor, type Claim, type Hold, type Lease } from './claim.js';

export type LeaseClient = Pick<KubeClient, 'get' | 'create' | 'update' | 'delete'>;

/** Reads and writes claims, each write a compare-and-swap, and enters what it learns in the book. */
export class ClaimStore {
  private readonly creating = new Set<Lease>();

  constructor(
    private readonly client: LeaseClient,
    private readonly namespace: string,
    private readonly book: ClaimBook,
    private readonly maxClaims: number,
  ) {}

  async read(name: string, call: CallOptions): Promise<SeenClaim> {
    const known = this.book.get(name);
    const lease = await this.client.get<Lease>(LEASE, name, this.namespace, call);
    if (lease) return this.book.putAnswer(lease, known);
    if (known) this.book.forget(known);
    return { ...emptyClaim(name), expiries: [] };
  }

  /** Gives the claim these holds, or deletes it if there are none. False when it has changed since it was read. */
  async write(claim: Claim, holds: readonly Hold[], call: CallOptions): Promise<boolean> {
    const lease = leaseFor({ ...claim, holds }, this.namespace);
    const known = this.book.get(claim.name);
    const isStored = claim.uid !== undefined;
    try {
      if (!isStored) await this.create(lease, known, call);
      else if (holds.length) this.book.putAnswer(await this.client.update(LEASE, lease, call), known);
      else await this.client.delete(LEASE, lease, call).then(() => this.book.forget(claim));
      return true;
    } catch (error) {
      // To a create, 404 means that the namespace is missing.
      if (hasStatus(error, 409) || (isStored && hasStatus(error, 404))) return false;
      throw error;
    }
  }

  private async create(lease: Lease, known: SeenClaim | undefined, call: CallOptions): Promise<void> {
    // The watch may bring a new claim before the answer to its creation does.
    const unseen = [...this.creating].filter(({ metadata }) => !this.book.get(metadata.name));
    if (this.book.size + unseen.length >= this.maxClaims) {
      throw new Error(
        `the limit of ${this.maxClaims} recent claims in namespace ${this.namespace} is reached`,
      );
    }
    this.creating.add(lease);
    try {
      this.book.putAnswer(await this.client.create(LEASE, lease, call), known);
    } finally {
      this.creating.delete(lease);
    }
  }
}
