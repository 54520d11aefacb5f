import { shellWord } from '../output/terminal.js';
import type { Action, StoreSecret } from './actions.js';
import { ownerOf } from '../registration/configurations.js';
import { SECRET_NAME } from '../registration/names.js';
import type { Observation, Snapshot } from './observation.js';
import { planTakeover } from './takeover/plan.js';
import { planAddress } from './takeover/address.js';
import { certificatesOf, EMPTY_KEYRING } from './trust/keyring.js';
import { awaitsSurvivor, planRecovery } from './trust/recovery.js';
import { planRotation } from './trust/rotation.js';
import { keyringIn, newerFormatError } from './trust/secret.js';
import { planServing } from './trust/serving.js';

/** Why a replica in this namespace must change nothing, if so. */
export function obstacleIn(
  { secret, configurations, published }: Snapshot,
  namespace: string,
): string | undefined {
  if (secret?.content.state === 'newer') return newerFormatError(namespace, secret.content.format);
  const owner = ownerOf(configurations) ?? namespace;
  // Configurations that hold a CA of ours are ours, even if someone has edited the annotation.
  const ours = certificatesOf(keyringIn(secret) ?? EMPTY_KEYRING);
  if (owner === namespace || published.some(({ id }) => ours.some((ca) => ca.id === id))) return undefined;
  return (
    `the ks-admission in namespace ${owner} holds the webhooks, and a cluster has room for one. ` +
    `To move them here, run: ks-admission hand-back --namespace ${shellWord(owner)}`
  );
}

/**
 * Decides what to do now. Each action must be safe by itself, given only what was observed, because it may be
 * the last before a crash or land long after the others.
 */
export function plan(observed: Observation, now: number): Action[] {
  if (obstacleIn(observed, observed.settings.namespace)) return [];
  const recovery = planRecovery(observed, now);
  if (recovery) return [recovery];
  if (observed.secret?.content.state !== 'intact') return [];

  const { intent, content } = observed.secret;
  const { keyring } = content;
  if (awaitsSurvivor(observed, keyring)) return [];
  const report = {
    reason: 'Repaired',
    message: `undid an edit of Secret ${SECRET_NAME}`,
    repair: 'secret',
  } as const;
  const tidying: StoreSecret | undefined = content.tidy
    ? undefined
    : { kind: 'store', keyring, intent, report };
  const store =
    planRotation(observed, keyring, intent, now) ?? planAddress(observed, keyring, intent) ?? tidying;
  const changes = certificatesOf(keyring).length ? planTakeover(observed, intent, keyring) : [];
  return [planServing(observed, keyring, now), ...changes, store].filter((action) => action !== undefined);
}
