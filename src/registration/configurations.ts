import {
  WEBHOOK_TYPES,
  type WebhookConfiguration,
  type WebhookEntry,
  type WebhookType,
} from '../k8s/webhook-configuration.js';
import { digest } from './digest.js';
import { CONFIGURATION_NAME, GUARD_ENTRY, OWNER_ANNOTATION } from './names.js';
import { targetOf, type WebhookAddress } from './webhook-address.js';

/** It makes a change of bundle a write even to a configuration with no entries, which fences off stale writers. */
export const BUNDLE_ANNOTATION = 'ks-admission/bundle';

/** Every webhook configuration in the cluster. */
export type Configurations = Readonly<Record<WebhookType, readonly WebhookConfiguration[]>>;

export function ourConfiguration(all: Configurations, type: WebhookType): WebhookConfiguration | undefined {
  return all[type].find(({ metadata }) => metadata.name === CONFIGURATION_NAME);
}

export function otherConfigurations(all: Configurations, type: WebhookType): WebhookConfiguration[] {
  return all[type].filter(({ metadata }) => metadata.name !== CONFIGURATION_NAME);
}

export function ourEntries(all: Configurations): WebhookEntry[] {
  return WEBHOOK_TYPES.flatMap((type) => ourConfiguration(all, type)?.webhooks ?? []);
}

/** The namespace of the install that wrote our configurations. */
export function ownerOf(all: Configurations): string | undefined {
  const deciding = ourConfiguration(all, 'validating') ?? ourConfiguration(all, 'mutating');
  return deciding?.metadata.annotations?.[OWNER_ANNOTATION];
}

/** Where the real entries point now. The guard is among them whenever there are any. */
export function registeredTarget(all: Configurations): WebhookAddress | undefined {
  const guard = ourEntries(all).find(({ name }) => name === GUARD_ENTRY);
  return guard && targetOf(guard.clientConfig);
}

export function carriesBundle(configuration: WebhookConfiguration | undefined, caBundle: string): boolean {
  return (
    configuration?.metadata.annotations?.[BUNDLE_ANNOTATION] === digest(caBundle) &&
    (configuration.webhooks ?? []).every(({ clientConfig }) => clientConfig.caBundle === caBundle)
  );
}

/** True with no entries at all. */
export function everyEntryTrusts(all: Configurations, { cert }: { readonly cert: string }): boolean {
  return ourEntries(all).every(({ clientConfig: { caBundle = '' } }) =>
    Buffer.from(caBundle, 'base64').includes(cert),
  );
}
