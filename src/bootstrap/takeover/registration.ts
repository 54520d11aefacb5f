import { isDeepStrictEqual } from 'node:util';
import { isJsonObject } from '../../k8s/json.js';
import {
  CONFIGURATION_RESOURCE,
  type WebhookConfiguration,
  type WebhookEntry,
  type WebhookType,
} from '../../k8s/webhook-configuration.js';
import type { ConfigurationChange, Report } from '../actions.js';
import { BUNDLE_ANNOTATION, carriesBundle } from '../../registration/configurations.js';
import { digest } from '../../registration/digest.js';
import { CONFIGURATION_NAME, OWNER_ANNOTATION } from '../../registration/names.js';
import { entriesOf, type Registration } from './entries.js';

/** A digest of the entries that were written. It tells an edit by others from another wording of ours. */
const ENTRIES_ANNOTATION = 'ks-admission/entries';

// Else AKS keeps adding to each entry's namespaceSelector, and we would keep taking that out again.
const AKS_OPT_OUT = { 'admissions.enforcer/disabled': 'true' };

/** Whatever the order of the keys, and without the bundle. Releases compare it, so it must not change. */
function digestOf(entries: readonly WebhookEntry[]): string {
  const canonical = (key: string, value: unknown): unknown => {
    if (key === 'caBundle') return undefined;
    return isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  };
  return digest(JSON.stringify(entries, canonical));
}

export function wasEdited({ metadata, webhooks = [] }: WebhookConfiguration): boolean {
  return metadata.annotations?.[ENTRIES_ANNOTATION] !== digestOf(webhooks);
}

function bundleWasEdited(current: WebhookConfiguration, caBundle: string): boolean {
  return (
    current.metadata.annotations?.[BUNDLE_ANNOTATION] === digest(caBundle) &&
    !carriesBundle(current, caBundle)
  );
}

export const titleOf = (type: WebhookType, name = CONFIGURATION_NAME): string =>
  `${CONFIGURATION_RESOURCE[type].kind} ${name}`;

function rewritten(
  current: WebhookConfiguration | undefined,
  webhooks: WebhookEntry[],
  annotations: Record<string, string>,
): WebhookConfiguration {
  const metadata = current?.metadata ?? { name: CONFIGURATION_NAME };
  return {
    ...current,
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } },
    webhooks,
  };
}

function repairOf(type: WebhookType, what: 'ca-bundle' | 'entry' | 'configuration'): Report {
  const message = {
    'ca-bundle': `restored the caBundle of ${titleOf(type)}`,
    entry: `undid an edit of ${titleOf(type)}`,
    configuration: `recreated ${titleOf(type)}, which had been deleted`,
  }[what];
  return { reason: 'Repaired', message, repair: what };
}

function reportOn(
  type: WebhookType,
  current: WebhookConfiguration | undefined,
  wanted: WebhookConfiguration,
  { caBundle, target }: Registration,
): Report {
  if (!current && target !== undefined) return repairOf(type, 'configuration');
  if (current && bundleWasEdited(current, caBundle)) return repairOf(type, 'ca-bundle');
  if (current && wasEdited(current)) return repairOf(type, 'entry');
  const names = wanted.webhooks?.map(({ name }) => name).join(', ') || 'no entries';
  return {
    reason: 'Registered',
    message: `wrote ${titleOf(type)} with bundle ${digest(caBundle)}: ${names}`,
  };
}

/** Writes one of our configurations whole, entries and bundle together, unless it is as it should be. */
export function planRegistration(
  type: WebhookType,
  current: WebhookConfiguration | undefined,
  registration: Registration,
): ConfigurationChange[] {
  const entries = entriesOf(registration, type);
  const configuration = rewritten(current, entries, {
    [OWNER_ANNOTATION]: registration.namespace,
    [BUNDLE_ANNOTATION]: digest(registration.caBundle),
    [ENTRIES_ANNOTATION]: digestOf(entries),
    ...AKS_OPT_OUT,
  });
  if (current && isDeepStrictEqual({ webhooks: [], ...current }, configuration)) return [];
  return [
    { kind: 'write', type, configuration, report: reportOn(type, current, configuration, registration) },
  ];
}

/** For when the entries are not ours to decide: only their bundle is kept right. */
export function planBundle(
  type: WebhookType,
  current: WebhookConfiguration,
  caBundle: string,
): ConfigurationChange[] {
  if (carriesBundle(current, caBundle)) return [];
  const entries = (current.webhooks ?? []).map((entry) => ({
    ...entry,
    clientConfig: { ...entry.clientConfig, caBundle },
  }));
  const configuration = rewritten(current, entries, { [BUNDLE_ANNOTATION]: digest(caBundle) });
  const published = {
    reason: 'Registered',
    message: `wrote ${titleOf(type)} with bundle ${digest(caBundle)}`,
  };
  return [
    {
      kind: 'write',
      type,
      configuration,
      report: bundleWasEdited(current, caBundle) ? repairOf(type, 'ca-bundle') : published,
    },
  ];
}
