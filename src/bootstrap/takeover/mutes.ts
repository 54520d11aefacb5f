import type { WebhookEntry, WebhookType } from '../../k8s/webhook-configuration.js';
import { otherConfigurations, titleOf, type Configurations } from '../../registration/configurations.js';
import { muted, unmuted } from '../../registration/mute.js';
import type { ConfigurationChange, WriteReport } from '../actions.js';
import type { Replacement } from './replacements.js';

const isReplaced = (entry: WebhookEntry, replacements: readonly Replacement[]): boolean =>
  replacements.some(({ original }) => original?.entry === entry);

/** `edit` gives a webhook back as it is, unless it must change. */
function planEdits(
  all: Configurations,
  type: WebhookType,
  edit: (entry: WebhookEntry) => WebhookEntry,
  { reason, repair }: Omit<WriteReport, 'message'>,
): ConfigurationChange[] {
  return otherConfigurations(all, type).flatMap((current) => {
    const webhooks = (current.webhooks ?? []).map(edit);
    const names = webhooks.filter((entry) => !current.webhooks?.includes(entry)).map(({ name }) => name);
    if (!names.length) return [];
    const message = `${reason.toLowerCase()} ${names.join(', ')} in ${titleOf(type, current.metadata.name)}`;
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
  const report = { reason: 'Muted', repair: isRepair ? 'mute' : undefined } as const;
  return planEdits(all, type, (entry) => (isReplaced(entry, replacements) ? muted(entry) : entry), report);
}

/** Unmutes every webhook but the originals of these replacements. */
export function planUnmutes(
  all: Configurations,
  type: WebhookType,
  replacements: readonly Replacement[] = [],
): ConfigurationChange[] {
  const report = { reason: 'Unmuted' };
  return planEdits(all, type, (entry) => (isReplaced(entry, replacements) ? entry : unmuted(entry)), report);
}
