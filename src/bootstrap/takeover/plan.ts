import { WEBHOOK_TYPES, type WebhookType } from '../../k8s/webhook-configuration.js';
import { ourConfiguration } from '../../registration/configurations.js';
import { CONVERSIONS, webhookAt } from '../../webhooks/index.js';
import type { ConfigurationChange, RegistrationChange } from '../actions.js';
import type { Observation } from '../observation.js';
import { agreedPaths, newestOf } from '../replicas/agreement.js';
import type { Intent } from '../trust/intent.js';
import { caBundleOf, certificatesOf, type Keyring } from '../trust/keyring.js';
import { addressInForce } from './address.js';
import { planCrdBundles, planCrds } from './crds.js';
import { disablingEdit, wasEdited } from './edits.js';
import { isMarkedForRemoval, planHandBack } from './hand-back.js';
import { planMutes, planUnmutes } from './mutes.js';
import { planBundle, planRegistration, type WantedRegistration } from './registration.js';
import { replacementsIn, type Replacement } from './replacements.js';

const isKnownPath = (path: string): boolean =>
  webhookAt(path) !== undefined || CONVERSIONS.some((conversion) => conversion.path === path);

/** The replacements that are registered and that the API server will call. */
function inEffect(
  { configurations }: Observation,
  type: WebhookType,
  wanted: WantedRegistration,
): Replacement[] {
  const current = ourConfiguration(configurations, type);
  return wanted.replacements.filter(
    (replacement) =>
      replacement.webhook.type === type &&
      current?.webhooks?.some(({ name }) => name === replacement.spec.name) &&
      !disablingEdit(current, replacement, wanted.address),
  );
}

function planMutesFor(
  { configurations, tookOver }: Observation,
  type: WebhookType,
  replacements: readonly Replacement[],
): ConfigurationChange[] {
  return planMutes(configurations, type, replacements).map((mute) =>
    tookOver && mute.report ? { ...mute, report: { ...mute.report, repair: 'mute' } } : mute,
  );
}

/** Unmutes, then registers, then mutes. Each stage waits for the last, so that some webhook checks every write. */
function planAsOwner(
  observed: Observation,
  type: WebhookType,
  wanted: WantedRegistration,
): ConfigurationChange[] {
  const { configurations } = observed;
  const current = ourConfiguration(configurations, type);
  const unmutes = planUnmutes(configurations, type, wanted.replacements);
  if (unmutes.length && current) return [...unmutes, ...planBundle(type, current, wanted.caBundle)];
  const writes = [...unmutes, ...planRegistration(type, current, wanted, observed.mayRetryEdits)];
  if (writes.length) return writes;
  const working = inEffect(observed, type, wanted);
  return [...planUnmutes(configurations, type, working), ...planMutesFor(observed, type, working)];
}

/** During a rolling upgrade the newest replica's release owns the webhook specs. Others only revert outside edits. */
function planUpkeep(
  observed: Observation,
  type: WebhookType,
  wanted: WantedRegistration,
): ConfigurationChange[] {
  const current = ourConfiguration(observed.configurations, type);
  if (!current || wasEdited(current) || isMarkedForRemoval(current))
    return planRegistration(type, current, wanted);
  return [
    ...planBundle(type, current, wanted.caBundle),
    ...planMutesFor(observed, type, inEffect(observed, type, wanted)),
  ];
}

function planBundles(observed: Observation, caBundle: string): RegistrationChange[] {
  return [
    ...WEBHOOK_TYPES.flatMap((type) =>
      planBundle(type, ourConfiguration(observed.configurations, type), caBundle),
    ),
    ...planCrdBundles(observed, caBundle),
  ];
}

/** Brings our configurations, the originals' mutes and the CRDs in line with the Secret and the replicas. */
export function planTakeover(observed: Observation, intent: Intent, keyring: Keyring): RegistrationChange[] {
  const { configurations, peers, settings } = observed;
  const caBundle = caBundleOf(keyring);
  // A step of the hand-back may keep failing. If it lands, the write of the bundle loses its compare-and-swap.
  if (intent.standDown) return [...planHandBack(observed), ...planBundles(observed, caBundle)];
  const newest = newestOf(peers);
  if (!newest) return planBundles(observed, caBundle);

  const address = addressInForce(observed, intent);
  const paths = address === undefined ? [] : agreedPaths(peers, address);
  const replacements = replacementsIn(configurations, paths);
  const wanted = {
    namespace: settings.namespace,
    caBundle,
    probeAddress: newest.target,
    address,
    paths,
    replacements,
  };
  // Two releases may differ in their specs, and would undo each other's writes for ever.
  const ownsSpecs =
    newest.release === settings.release &&
    (newest.lease.metadata.name === settings.name || paths.every(isKnownPath));
  // The CRDs come first. A replica of an older release becomes ready once our webhooks call only paths that it
  // serves, and by then no CRD may call it.
  return [
    ...planCrds(
      observed,
      wanted,
      certificatesOf(keyring).map(({ cert }) => cert),
    ),
    ...WEBHOOK_TYPES.flatMap((type) => (ownsSpecs ? planAsOwner : planUpkeep)(observed, type, wanted)),
  ];
}
