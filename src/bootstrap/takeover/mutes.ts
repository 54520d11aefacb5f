import type { WebhookEntry, WebhookType } from '../../k8s/webhook-configuration.js';
import { otherConfigurations, titleOf, type Configurations } from '../../registration/configurations.js';
import { carriesMute, isMuted, muted, unmuted } from '../../registration/mute.js';
import type { ConfigurationChange, WriteReport } from '../actions.js';
import type { Replacement } from './replacements.js';

const isReplaced = (entry: WebhookEntry, replacements: readonly Replacement[]): boolean =>
  replacements.some(({ original }) => original?.entry === entry);

const EDITS = {
  muted: { edit: muted, reason: 'Muted' },
  unmuted: { edit: unmuted, reason: 'Unmuted' },
};

/** Plans one write for each configuration that has a chosen webhook. */
function planEdits(
  all: Configurations,
  type: WebhookType,
  verb: keyof typeof EDITS,
  isChosen: (entry: WebhookEntry) => boolean,
  repair?: WriteReport['repair'],
): ConfigurationChange[] {
  const { edit, reason } = EDITS[verb];
  return otherConfigurations(all, type).flatMap((current) => {
    const names = (current.webhooks ?? []).filter(isChosen).map(({ name }) => name);
    if (!names.length) return [];
    const webhooks = current.webhooks?.map((entry) => (isChosen(entry) ? edit(entry) : entry));
    const message = `${verb} ${names.join(', ')} in ${titleOf(type, current.metadata.name)}`;
    return [
      { kind: 'write', type, configuration: { ...current, webhooks }, report: { reason, message, repair } },
    ];
  });
}

/** Mutes the originals of these replacements. It is a repair if they had been muted before. */
export function planMutes(
  all: Configurations,
  type: WebhookType,
  replacements: readonly Replacement[],
  isRepair = false,
): ConfigurationChange[] {
  const needsMute = (entry: WebhookEntry): boolean => isReplaced(entry, replacements) && !isMuted(entry);
  return planEdits(all, type, 'muted', needsMute, isRepair ? 'mute' : undefined);
}

/** Unmutes every webhook but the originals of these replacements. */
export function planUnmutes(
  all: Configurations,
  type: WebhookType,
  replacements: readonly Replacement[] = [],
): ConfigurationChange[] {
  return planEdits(all, type, 'unmuted', (entry) => !isReplaced(entry, replacements) && carriesMute(entry));
}
