import { unmuted } from '../../registration/mute.js';
import type { WebhookEntry } from '../../k8s/webhook-configuration.js';
import { WEBHOOKS } from '../../webhooks/index.js';
import type { Webhook } from '../../webhooks/family.js';
import { digest } from '../../registration/digest.js';
import type { Original } from '../../registration/originals.js';

/** An entry that has no address yet. */
export type WebhookSpec = Omit<WebhookEntry, 'clientConfig'>;

export interface Replacement {
  readonly webhook: Webhook;
  readonly terms: WebhookSpec;
  /** Absent for an entry that stands where the chart would have put one. */
  readonly original?: Original;
}

/** What the API server would default, spelt out so that what we read back equals what we wrote. */
export const ENTRY_DEFAULTS = {
  matchPolicy: 'Equivalent',
  namespaceSelector: {},
  objectSelector: {},
  admissionReviewVersions: ['v1', 'v1beta1'],
};

function shippedTerms({
  type,
  resource,
  subresources,
  operations,
  shipped,
  sideEffects,
}: Webhook): WebhookSpec {
  const resources = [resource.plural, ...subresources.map((name) => `${resource.plural}/${name}`)];
  return {
    ...ENTRY_DEFAULTS,
    name: shipped.entry,
    rules: [
      {
        operations: [...operations],
        apiGroups: [resource.group],
        apiVersions: [resource.version],
        resources,
        scope: '*',
      },
    ],
    failurePolicy: shipped.failurePolicy,
    timeoutSeconds: shipped.timeoutSeconds,
    sideEffects,
    ...(type === 'mutating' && { reinvocationPolicy: 'Never' }),
  };
}

function inheritedTerms({ webhook, entry }: Original): WebhookSpec {
  // A copied mute would turn every check off.
  return {
    ...unmuted(entry),
    sideEffects: webhook.sideEffects,
    admissionReviewVersions: ENTRY_DEFAULTS.admissionReviewVersions,
  };
}

function withDistinctNames(successors: readonly Replacement[]): Replacement[] {
  const keyOf = (webhook: Webhook, name: string): string => `${webhook.type} ${name}`;
  const wanted = successors.map(({ webhook, terms }) => keyOf(webhook, terms.name));
  const taken = new Set<string>();
  return successors.map((successor, index) => {
    const { webhook, terms, original } = successor;
    const collides = wanted.filter((key) => key === keyOf(webhook, terms.name)).length > 1;
    const install =
      original?.entry.clientConfig.service?.namespace ??
      original?.configuration.slice(webhook.shipped.configuration.length + 1);
    const isNamespaceScoped =
      original !== undefined && original.configuration !== webhook.shipped.configuration;
    let name = collides && isNamespaceScoped ? `${install}.${terms.name}` : terms.name;
    if (taken.has(keyOf(webhook, name))) name = `${digest(String(index)).slice(0, 6)}.${terms.name}`;
    taken.add(keyOf(webhook, name));
    return { ...successor, terms: { ...terms, name } };
  });
}

/** Our entries for these paths: one for each original, or the chart's own where there is none. */
export function successorsOf(originals: readonly Original[], paths: readonly string[]): Replacement[] {
  const successors = WEBHOOKS.filter(({ path }) => paths.includes(path)).flatMap((webhook): Replacement[] => {
    const inherited = originals
      .filter((original) => original.webhook === webhook)
      .map((original) => ({ webhook, original, terms: inheritedTerms(original) }));
    if (inherited.length || !webhook.registeredWithoutOriginal) return inherited;
    return [{ webhook, terms: shippedTerms(webhook) }];
  });
  return withDistinctNames(successors);
}
