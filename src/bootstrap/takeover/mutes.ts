import { carriesMute, isMuted, muted, unmuted } from '../../registration/mute.js';
import type { WebhookEntry, WebhookType } from '../../k8s/webhook-configuration.js';
import type { ConfigurationChange } from '../actions.js';
import { otherConfigurations, type Configurations } from '../../registration/configurations.js';
import { titleOf } from './registration.js';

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

export function planMutes(
  all: Configurations,
  type: WebhookType,
  superseded: ReadonlySet<WebhookEntry>,
): ConfigurationChange[] {
  return planEdits(all, type, 'muted', (entry) => superseded.has(entry) && !isMuted(entry));
}

export function planUnmutes(
  all: Configurations,
  type: WebhookType,
  superseded: ReadonlySet<WebhookEntry>,
): ConfigurationChange[] {
  return planEdits(all, type, 'unmuted', (entry) => !superseded.has(entry) && carriesMute(entry));
}
