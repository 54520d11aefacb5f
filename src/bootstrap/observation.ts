import type { ServingCertificate } from './actions.js';
import type { Configurations } from '../registration/configurations.js';
import type { Peer } from './replicas/announcement.js';
import type { WebhookAddress } from '../registration/webhook-address.js';
import type { Lifetimes } from './trust/authority.js';
import type { Intent } from './trust/intent.js';
import type { CaCertificate } from './trust/keyring.js';
import type { StoredSecret } from './trust/secret.js';

/** Live reads. The Secret stood still while the rest was read, and the peers were read after the configurations. */
export interface Snapshot {
  readonly configurations: Configurations;
  /** Every CA in our entries' bundles, foreign ones too. */
  readonly published: readonly CaCertificate[];
  readonly peers: readonly Peer[];
  readonly secret: StoredSecret | undefined;
}

export interface Settings {
  /** Of its Lease. */
  readonly name: string;
  readonly namespace: string;
  readonly release: string;
  readonly target: WebhookAddress;
  readonly paths: readonly string[];
  readonly settleMs: number;
  readonly lifetimes: Lifetimes;
}

/** How long something has held without a break, as far as this replica has seen. */
export interface Streak {
  readonly subject: string;
  readonly ms: number;
}

/** Whether real calls to our own target would work: from no API server, from only some, or from all. */
export type TargetState = 'unready' | 'partial' | 'complete';

/** All that a plan depends on: the cluster, and what this replica alone knows. */
export interface Observation extends Snapshot {
  readonly settings: Settings;
  readonly serving?: ServingCertificate;
  /** Both configurations carry the bundle. */
  readonly publishedStreak?: Streak;
  /** The probe answers with the token. */
  readonly probeStreak?: Streak;
  /** What the Secret said when it was last seen. */
  readonly lastIntent?: Intent;
  readonly targetState: TargetState;
  /** The last plan found the takeover complete, so an unmuted original is someone's change. */
  readonly tookOver: boolean;
}

export function hasHeld(streak: Streak | undefined, subject: string | undefined, ms: number): boolean {
  return streak !== undefined && streak.subject === subject && streak.ms >= ms;
}
