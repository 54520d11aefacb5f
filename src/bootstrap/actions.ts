import type { WebhookConfiguration, WebhookType } from '../k8s/webhook-configuration.js';
import type { Intent } from './trust/intent.js';
import type { Authority, CaCertificate, Keyring, Validity } from './trust/keyring.js';

export const REPAIR_KINDS = ['ca-bundle', 'entry', 'configuration', 'mute', 'secret'] as const;
export type RepairKind = (typeof REPAIR_KINDS)[number];

/** What a write leaves behind: a log line and an Event. */
export interface Report {
  readonly reason: string;
  readonly message: string;
  /** Set when the write undoes someone else's change. */
  readonly repair?: RepairKind;
}

export interface StoreSecret {
  readonly kind: 'store';
  readonly keyring: Keyring;
  readonly intent: Intent;
  /** A CA is made, and stored as `next`. */
  readonly mint?: boolean;
  readonly report?: Report;
}

export interface ConfigurationChange {
  /** A write creates the configuration if it has no resourceVersion. */
  readonly kind: 'write' | 'remove';
  readonly type: WebhookType;
  readonly configuration: WebhookConfiguration;
  readonly report: Report;
}

export interface ServingCertificate extends Validity {
  readonly ca: CaCertificate;
  readonly renewAt: number;
}

export interface Serve extends ServingCertificate {
  readonly kind: 'serve';
  readonly ca: Authority;
}

export type Action = StoreSecret | ConfigurationChange | Serve;
