import { WEBHOOK_TYPES, type WebhookEntry, type WebhookType } from '../../k8s/webhook-configuration.js';
import { webhookAt } from '../../webhooks/index.js';
import type { ConfigurationChange } from '../actions.js';
import { ourConfiguration } from '../../registration/configurations.js';
import type { Observation } from '../observation.js';
import { agreedPaths, newestOf } from '../replicas/agreement.js';
import type { Intent } from '../trust/intent.js';
import type { Registration } from './entries.js';
import { planHandBack } from './hand-back.js';
import { planMutes, planUnmutes } from './mutes.js';
import { originalsIn } from '../../registration/originals.js';
import { planBundle, planRegistration, wasEdited } from './registration.js';
import { successorsOf, type Replacement } from './successors.js';
import { targetInForce } from './target-choice.js';

function keepBundle(
  { configurations }: Observation,
  type: WebhookType,
  caBundle: string,
): ConfigurationChange[] {
  const current = ourConfiguration(configurations, type);
  return current ? planBundle(type, current, caBundle) : [];
}

function supersededBy(successors: readonly Replacement[]): Set<WebhookEntry> {
  return new Set(successors.flatMap(({ original }) => original?.entry ?? []));
}

function planMutesFor(
  { configurations, tookOver }: Observation,
  type: WebhookType,
  registered: readonly Replacement[],
): ConfigurationChange[] {
  return planMutes(configurations, type, supersededBy(registered)).map((mute) =>
    tookOver ? { ...mute, report: { ...mute.report, repair: 'mute' } } : mute,
  );
}

/** Each stage waits until the one before it has been seen, so that something checks every write throughout. */
function planType(
  observed: Observation,
  type: WebhookType,
  registration: Registration,
): ConfigurationChange[] {
  const { configurations } = observed;
  const current = ourConfiguration(configurations, type);

  const unmutes = planUnmutes(configurations, type, supersededBy(registration.successors));
  if (unmutes.length && current) return [...unmutes, ...planBundle(type, current, registration.caBundle)];
  const writes = [...unmutes, ...planRegistration(type, current, registration)];
  if (writes.length) return writes;
  return planMutesFor(observed, type, registration.successors);
}

/** While another release words the entries: undoes only what neither release would have written. */
function planUpkeep(
  observed: Observation,
  type: WebhookType,
  registration: Registration,
): ConfigurationChange[] {
  const current = ourConfiguration(observed.configurations, type);
  if (!current || wasEdited(current)) return planRegistration(type, current, registration);
  const registered = registration.successors.filter(({ terms }) =>
    current.webhooks?.some(({ name }) => name === terms.name),
  );
  return [...planBundle(type, current, registration.caBundle), ...planMutesFor(observed, type, registered)];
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
  return WEBHOOK_TYPES.flatMap((type) => (decides ? planType : planUpkeep)(observed, type, registration));
}
