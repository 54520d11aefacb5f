// A claim, and the Lease that stores it. Later releases read this format: see docs/users.md.
import { createHash, randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { KubeObject } from '../../../k8s/resource.js';
import { mailboxOf } from '../address.js';
import type { AddressWrite } from '../directory.js';
import { CLAIM_LIFETIME_MS } from './limits.js';

/** Its value is the version of the format. */
export const CLAIM_LABEL = 'ks-admission/email-claim';
const HOLDS_ANNOTATION = 'ks-admission/holds';
const FORMAT = '1';

/** The address of the one hold that stands for a claim that we cannot read. */
export const ANY_ADDRESS = '*';

const holdsSchema = z.array(
  z.object({
    /** New for every review, so that a retry starts the lifetime again. */
    token: z.string(),
    user: z.string(),
    /** Its digest. */
    address: z.string(),
    /** With none, nothing but time can show that the write is over. */
    uid: z.string().optional(),
    replaces: z.string().optional(),
  }),
);

/** One admitted write's share of a claim. */
export type Hold = z.output<typeof holdsSchema>[number];

/** The recent writes to one mailbox, in any spelling, so that both ways of matching meet at one object. */
export interface Claim {
  readonly name: string;
  /** Both are undefined until it is stored. */
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly holds: readonly Hold[];
  readonly lifetimeMs: number;
}

export interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number };
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest().toString('hex', 0, 20);
}

export function claimNameOf(address: string): string {
  return `email-${digestOf(mailboxOf(address))}`;
}

export function emptyClaim(name: string): Claim {
  return { name, holds: [], lifetimeMs: CLAIM_LIFETIME_MS };
}

/** Leaves out what no API server would send, so that a caller cannot choose the size of a Lease. */
export function holdFor({ user, address, uid = '', replaces }: AddressWrite): Hold {
  const identified = /^[\w-]{1,64}$/.test(uid) && /^\w{1,64}$/.test(replaces ?? 'none');
  return {
    token: randomUUID(),
    user: /^[a-z0-9][a-z0-9.-]{0,252}$/.test(user) ? user : '',
    address: digestOf(address),
    ...(identified && { uid, replaces }),
  };
}

function readHolds({ metadata }: Lease): Hold[] | undefined {
  if (metadata.labels?.[CLAIM_LABEL] !== FORMAT) return undefined;
  try {
    return holdsSchema.parse(JSON.parse(metadata.annotations?.[HOLDS_ANNOTATION] ?? ''));
  } catch {
    return undefined;
  }
}

/** A later release's claim, or a damaged one, keeps everyone out until it has been left alone for its duration. */
export function claimFrom(lease: Lease): Claim {
  const { name, uid, resourceVersion } = lease.metadata;
  return {
    name,
    uid,
    resourceVersion,
    holds: readHolds(lease) ?? [{ token: `${uid}/${resourceVersion}`, user: '', address: ANY_ADDRESS }],
    lifetimeMs: Math.max(CLAIM_LIFETIME_MS, (lease.spec?.leaseDurationSeconds ?? 0) * 1000),
  };
}

export function leaseFor({ name, uid, resourceVersion, holds }: Claim, namespace: string): Lease {
  return {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      labels: { [CLAIM_LABEL]: FORMAT },
      annotations: { [HOLDS_ANNOTATION]: JSON.stringify(holds) },
    },
    spec: { holderIdentity: holds.at(-1)?.user, leaseDurationSeconds: CLAIM_LIFETIME_MS / 1000 },
  };
}
