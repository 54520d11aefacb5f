import * as z from 'zod';
import type { KubeObject } from '../../k8s/resource.js';
import { REPLICA_LABEL } from '../../registration/names.js';
import { isTarget } from '../../registration/webhook-address.js';

export const RENEW_MS = 8000;
export const LAPSE_MS = 30_000;
export const REPLICA_SELECTOR = `${REPLICA_LABEL}=true`;

const ANNOTATION = 'ks-admission/announcement';

const announcementSchema = z.object({
  /** Later than that of every replica that was running, whatever the clocks say. */
  startedAt: z.number(),
  release: z.string(),
  target: z.string().refine(isTarget),
  paths: z.array(z.string()),
  /** The id of the CA that signed its certificate. Absent while it has none. */
  ca: z.string().optional(),
  /** It is shutting down, and answers only while traffic moves away. */
  leaving: z.boolean().optional(),
});

/** What a replica tells the others in its Lease. */
export type Announcement = z.infer<typeof announcementSchema>;

export interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; renewTime?: string };
}

/** A replica counts as live for as long as its Lease exists, so that all replicas agree on who is. */
export interface Peer extends Announcement {
  readonly lease: Lease;
}

export function announcementText(lease: Lease): string {
  return lease.metadata.annotations?.[ANNOTATION] ?? '';
}

export function peersOf(leases: readonly Lease[]): Peer[] {
  return leases.flatMap((lease) => {
    try {
      return [{ ...announcementSchema.parse(JSON.parse(announcementText(lease))), lease }];
    } catch {
      return [];
    }
  });
}

export function renewed({ metadata }: Lease, announcement: Announcement, now: number): Lease {
  return {
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [REPLICA_LABEL]: 'true' },
      annotations: { ...metadata.annotations, [ANNOTATION]: JSON.stringify(announcement) },
    },
    spec: {
      holderIdentity: metadata.name,
      leaseDurationSeconds: LAPSE_MS / 1000,
      // The API wants microseconds.
      renewTime: new Date(now).toISOString().replace('Z', '000Z'),
    },
  };
}

/** For a command, which has not watched the Lease for long enough to see it stand still. */
export function wasRenewedLately({ lease }: Peer, now: number): boolean {
  return now - Date.parse(lease.spec?.renewTime ?? '') < LAPSE_MS;
}
