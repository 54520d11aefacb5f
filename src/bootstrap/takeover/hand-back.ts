import type { WebhookType } from '../../k8s/webhook-configuration.js';
import type { ConfigurationChange } from '../actions.js';
import { ourConfiguration, type Configurations } from '../../registration/configurations.js';
import { planUnmutes } from './mutes.js';
import { titleOf } from './registration.js';

export function planRemoval(all: Configurations, type: WebhookType): ConfigurationChange[] {
  const configuration = ourConfiguration(all, type);
  const report = { reason: 'HandedBack', message: `removed ${titleOf(type)}` };
  return configuration ? [{ kind: 'remove', type, configuration, report }] : [];
}

/**
 * Our entries go only once no original is muted. An API server sees the changes to one type of configuration
 * in order, so no write is ever left unchecked.
 */
export function planHandBack(all: Configurations, type: WebhookType): ConfigurationChange[] {
  const unmutes = planUnmutes(all, type, new Set());
  return unmutes.length ? unmutes : planRemoval(all, type);
}
