import type { V1LabelSelectorRequirement } from '@kubernetes/client-node';
import type { WebhookEntry } from '../k8s/webhook-configuration.js';

export const MUTE_KEY = 'ks-admission/superseded';

// No object can match both.
const MUTE_OPERATORS = ['Exists', 'DoesNotExist'];

function isMuteExpression({ key, operator }: V1LabelSelectorRequirement): boolean {
  return key === MUTE_KEY && MUTE_OPERATORS.includes(operator);
}

export function isMuted({ objectSelector }: WebhookEntry): boolean {
  const found = objectSelector?.matchExpressions?.filter(isMuteExpression) ?? [];
  return MUTE_OPERATORS.every((wanted) => found.some(({ operator }) => operator === wanted));
}

/** True for half a mute too, as a careless edit may leave. */
export function carriesMute({ objectSelector }: WebhookEntry): boolean {
  return objectSelector?.matchExpressions?.some(isMuteExpression) ?? false;
}

export function unmuted(entry: WebhookEntry): WebhookEntry {
  if (!carriesMute(entry)) return entry;
  const { matchExpressions = [], ...selector } = entry.objectSelector ?? {};
  const kept = matchExpressions.filter((expression) => !isMuteExpression(expression));
  return { ...entry, objectSelector: kept.length ? { ...selector, matchExpressions: kept } : selector };
}

export function muted(entry: WebhookEntry): WebhookEntry {
  if (isMuted(entry)) return entry;
  const selector = unmuted(entry).objectSelector;
  const mute = MUTE_OPERATORS.map((operator) => ({ key: MUTE_KEY, operator }));
  return {
    ...entry,
    objectSelector: { ...selector, matchExpressions: [...(selector?.matchExpressions ?? []), ...mute] },
  };
}
