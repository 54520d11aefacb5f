import type { WebhookEntry, WebhookType } from '../../k8s/webhook-configuration.js';
import { otherConfigurations, titleOf, type Configurations } from '../../registration/configurations.js';
import { carriesMute, isMuted, muted, unmuted } from '../../registration/mute.js';
import type { ConfigurationChange } from '../actions.js';
import type { Replacement } from './replacements.js';

function planEdits(
  all: Configurations,
  type: WebhookType,
  verb: 'muted' | 'unmuted',
  chosen: (entry: WebhookEntry) => boolean,
): ConfigurationChange[] {
  const [edit, reason] = verb === 'muted' ? [muted, 'Muted'] : [unmuted, 'Unmuted'];
  return otherConfigurations(all, type).flatMap((current) => {
    const names = (current.webhooks ?? []).filter(chosen).map(({ name }) => name);
    if (!names.length) return [];
    const webhooks = current.webhooks?.map((entry) => (chosen(entry) ? edit(entry) : entry));
    const message = `${verb} ${names.join(', ')} in ${titleOf(type, current.metadata.name)}`;
    return [{ kind: 'write', type, configuration: { ...current, webhooks }, report: { reason, message } }];
  });
}

const isReplaced = (entry: WebhookEntry, replacements: readonly Replacement[]): boolean =>
  replacements.some(({ original }) => original?.entry === entry);

/** Mutes the originals of these replacements. */
export function planMutes(
  all: Configurations,
  type: WebhookType,
  replacements: readonly Replacement[],
): ConfigurationChange[] {
  return planEdits(all, type, 'muted', (entry) => isReplaced(entry, replacements) && !isMuted(entry));
}

/** Unmutes every webhook but the originals of these replacements. */
export function planUnmutes(
  all: Configurations,
  type: WebhookType,
  replacements: readonly Replacement[],
): ConfigurationChange[] {
  return planEdits(all, type, 'unmuted', (entry) => !isReplaced(entry, replacements) && carriesMute(entry));
}
