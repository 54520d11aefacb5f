// Tells three kinds of difference in our configurations apart: an edit by someone else, which is undone; another
// release's specs; and an edit that the control plane makes during our own write, which cannot be undone.
import { isDeepStrictEqual } from 'node:util';
import type { V1LabelSelector } from '@kubernetes/client-node';
import { isJsonObject, type JsonObject } from '../../k8s/json.js';
import {
  pathOf,
  type Rule,
  type WebhookConfiguration,
  type WebhookEntry,
} from '../../k8s/webhook-configuration.js';
import { annotated } from '../../registration/configurations.js';
import { digest } from '../../registration/names.js';
import { addressOf, type WebhookAddress } from '../../registration/webhook-address.js';
import type { Replacement } from './replacements.js';

/** A digest of the webhooks as they were stored. */
export const STORED_ANNOTATION = 'ks-admission/entries';
/** Only where admission changed our write: the digest of what we sent, a colon, and that of what was stored. */
export const ADMITTED_ANNOTATION = 'ks-admission/admitted';

const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isJsonObject(value)) return value;
  const sorted: JsonObject = {};
  for (const key of Object.keys(value).sort()) if (key !== 'caBundle') sorted[key] = canonical(value[key]);
  return sorted;
}

/** Ignores the order of keys, and the caBundle. Releases compare it with each other, so it must not change. */
export function digestOf(webhooks: readonly WebhookEntry[] = []): string {
  return digest(JSON.stringify(canonical(webhooks)));
}

export function wasEdited({ metadata, webhooks = [] }: WebhookConfiguration): boolean {
  const recorded = metadata.annotations?.[STORED_ANNOTATION];
  return recorded === undefined ? webhooks.length > 0 : recorded !== digestOf(webhooks);
}

/** If admission changed the webhooks that we sent, gives the same write again with a record of its result. */
export function acceptingAdmissionEdits(
  sent: WebhookConfiguration,
  stored: WebhookConfiguration,
): WebhookConfiguration | undefined {
  if (wasEdited(sent) || !wasEdited(stored)) return undefined;
  const result = digestOf(stored.webhooks);
  const record = {
    [STORED_ANNOTATION]: result,
    [ADMITTED_ANNOTATION]: `${digestOf(sent.webhooks)}:${result}`,
  };
  return annotated({ ...stored, webhooks: sent.webhooks }, record);
}

/** The digest of the webhooks that we sent, if the stored ones are what admission made of them. */
export function digestBeforeAdmission({ metadata, webhooks }: WebhookConfiguration): string | undefined {
  const [sent, result] = metadata.annotations?.[ADMITTED_ANNOTATION]?.split(':') ?? [];
  return result && result === digestOf(webhooks) ? sent : undefined;
}

function added<T>(wanted: readonly T[] = [], stored: readonly T[] = []): T[] {
  return stored.filter((item) => !wanted.some((other) => isDeepStrictEqual(item, other)));
}

/** Exempting some objects, such as those of kube-system, is fine. Requiring a label exempts nearly all. */
function exemptsAll(wanted: V1LabelSelector = {}, stored: V1LabelSelector = {}): boolean {
  const labels = ({ matchLabels = {} }: V1LabelSelector): [string, string][] => Object.entries(matchLabels);
  return (
    added(labels(wanted), labels(stored)).length > 0 ||
    added(wanted.matchExpressions, stored.matchExpressions).some(
      // Every namespace has the label with its name.
      ({ key, operator }) =>
        operator === 'In' || operator === (key === NAMESPACE_NAME_LABEL ? 'DoesNotExist' : 'Exists'),
    )
  );
}

function covers(stored: Rule, wanted: Rule): boolean {
  return (
    ['*', wanted.scope].includes(stored.scope ?? '*') &&
    (['operations', 'apiGroups', 'apiVersions', 'resources'] as const).every(
      (field) => stored[field].includes('*') || wanted[field].every((value) => stored[field].includes(value)),
    )
  );
}

/** How the control plane's edit keeps this webhook from doing its job, if it does. Its original then stays unmuted. */
export function disablingEdit(
  configuration: WebhookConfiguration | undefined,
  { webhook, spec }: Replacement,
  address: WebhookAddress | undefined,
): string | undefined {
  if (!configuration || digestBeforeAdmission(configuration) === undefined) return undefined;
  const stored = configuration.webhooks?.find(({ name }) => name === spec.name);
  if (!stored) return 'removes it';
  if (addressOf(stored.clientConfig) !== address || pathOf(stored) !== webhook.path)
    return 'changes its address';
  if (spec.rules?.some((wanted) => !stored.rules?.some((rule) => covers(rule, wanted))))
    return 'narrows its rules';
  if (exemptsAll(spec.objectSelector, stored.objectSelector))
    return 'makes its objectSelector require a label';
  // A namespaceSelector has no effect on cluster-scoped objects.
  if (webhook.resource.namespaced && exemptsAll(spec.namespaceSelector, stored.namespaceSelector))
    return 'makes its namespaceSelector require a label';
  // We cannot evaluate CEL, and a condition may exclude every request.
  return added(spec.matchConditions, stored.matchConditions).length ? 'adds a matchCondition' : undefined;
}
