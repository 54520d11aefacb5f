import type { ConfigurationChange } from './actions.js';
import type { Snapshot } from './observation.js';
import { peersOf, type Lease } from './replicas/announcement.js';
import type { Intent } from './trust/intent.js';
import type { Keyring } from './trust/keyring.js';
import type { StoredSecret } from './trust/secret.js';

/** A write is a compare-and-swap on what was read: `lost` means that someone else wrote first. */
export type Outcome = 'written' | 'lost' | 'unchanged';

/** Live reads and guarded writes of the objects that trust rests on. */
export interface Gateway {
  readSecret(): Promise<StoredSecret | undefined>;
  readConfigurations(): Promise<Pick<Snapshot, 'configurations' | 'published'>>;
  readLeases(): Promise<Lease[]>;
  /** With no keyring, only the intent changes. */
  writeSecret(base: StoredSecret | undefined, intent: Intent, keyring?: Keyring): Promise<Outcome>;
  change(change: ConfigurationChange): Promise<Outcome>;
  writeLease(lease: Lease): Promise<Outcome>;
  removeLease(lease: Lease): Promise<Outcome>;
}

function versionOf(secret: StoredSecret | undefined): string | undefined {
  return secret?.object.metadata.resourceVersion;
}

/**
 * Reads what may be written first, and what decides the write after it. In any other order a slow replica
 * could put an old bundle, or a mute, back under a resourceVersion that is still current. The Secret may be
 * either, so it is read at both ends.
 */
export async function takeSnapshot(gateway: Gateway): Promise<Snapshot> {
  let before = await gateway.readSecret();
  for (;;) {
    const { configurations, published } = await gateway.readConfigurations();
    const peers = peersOf(await gateway.readLeases());
    const secret = await gateway.readSecret();
    if (versionOf(secret) === versionOf(before)) return { configurations, published, peers, secret };
    before = secret;
  }
}
