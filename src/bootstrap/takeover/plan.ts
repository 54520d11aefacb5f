import { WEBHOOK_TYPES, type WebhookType } from '../../formats/webhook-configuration.js';
import { webhookAt } from '../../webhooks/table.js';
import type { ConfigurationChange } from '../actions.js';
import { ourConfiguration } from '../configurations.js';
import type { Observation } from '../observation.js';
import { agreedPaths, newestOf } from '../replicas/agreement.js';
import type { Intent } from '../trust/intent.js';
import type { Registration } from './entries.js';
import { planHandBack } from './hand-back.js';
import { planMutes, planUnmutes } from './mutes.js';
import { originalsIn } from './originals.js';
import { planBundle, planRegistration } from './registration.js';
import { successorsOf } from './successors.js';
import { targetInForce } from './target-choice.js';

function keepBundle(
  { configurations }: Observation,
  type: WebhookType,
  caBundle: string,
): ConfigurationChange[] {
  const current = ourConfiguration(configurations, type);
  return current ? planBundle(type, current, caBundle) : [];
}

/** Each stage waits until the one before it has been seen, so that something checks every write throughout. */
function planType(
  observed: Observation,
  type: WebhookType,
  registration: Registration,
): ConfigurationChange[] {
  const { configurations, tookOver } = observed;
  const superseded = new Set(registration.successors.flatMap(({ original }) => original?.entry ?? []));
  const current = ourConfiguration(configurations, type);

  const unmutes = planUnmutes(configurations, type, superseded);
  if (unmutes.length && current) return [...unmutes, ...planBundle(type, current, registration.caBundle)];
  const writes = [...unmutes, ...planRegistration(type, current, registration)];
  if (writes.length) return writes;
  return planMutes(configurations, type, superseded).map((mute) =>
    tookOver ? { ...mute, report: { ...mute.report, repair: 'mute' } } : mute,
  );
}

/** Brings our configurations, and the originals' mutes, in line with the Secret and the replicas. */
export function planTakeover(observed: Observation, intent: Intent, caBundle: string): ConfigurationChange[] {
  const { configurations, peers, settings } = observed;
  if (intent.standDown) {
    return WEBHOOK_TYPES.flatMap((type) => {
      const steps = planHandBack(configurations, type);
      return steps.some(({ kind }) => kind === 'remove')
        ? steps
        : [...steps, ...keepBundle(observed, type, caBundle)];
    });
  }

  const newest = newestOf(peers);
  if (!newest) return WEBHOOK_TYPES.flatMap((type) => keepBundle(observed, type, caBundle));
  const target = targetInForce(observed, intent);
  const paths = target === undefined ? [] : agreedPaths(peers, target);
  const successors = successorsOf(originalsIn(configurations), paths);
  const registration = {
    namespace: settings.namespace,
    caBundle,
    probeTarget: newest.target,
    target,
    successors,
  };

  // Two releases may word the entries differently, and would undo each other's writes for ever.
  const decides =
    newest.release === settings.release &&
    (newest.lease.metadata.name === settings.name || paths.every(webhookAt));
  return WEBHOOK_TYPES.flatMap((type) => {
    if (decides) return planType(observed, type, registration);
    const current = ourConfiguration(configurations, type);
    return current ? planBundle(type, current, caBundle) : planRegistration(type, current, registration);
  });
}
