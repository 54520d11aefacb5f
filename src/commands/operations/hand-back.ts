import { setTimeout as sleep } from 'node:timers/promises';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { WEBHOOK_TYPES } from '../../k8s/webhook-configuration.js';
import { hasStatus } from '../../kube-client/api-error.js';
import type { ConfigurationChange } from '../../bootstrap/actions.js';
import type { Configurations } from '../../registration/configurations.js';
import { SECRET_NAME } from '../../registration/names.js';
import { planHandBack, planRemoval } from '../../bootstrap/takeover/hand-back.js';
import { planUnmutes } from '../../bootstrap/takeover/mutes.js';
import { changeIntent, type Operation } from './operation.js';

// Long enough for a write that a replica planned before the stand-down to land, and for the API server to drop the guard.
const RECHECK_MS = 1000;
const MOST_ROUNDS = 30;

function everyChange(all: Configurations): ConfigurationChange[] {
  return WEBHOOK_TYPES.flatMap((type) => [...planUnmutes(all, type, new Set()), ...planRemoval(all, type)]);
}

/** False when the namespace is gone, and with it every replica that could be told. */
async function recordStandDown(operation: Operation): Promise<boolean> {
  try {
    await changeIntent(operation, (intent) => ({ ...intent, standDown: true, target: undefined }));
    return true;
  } catch (error) {
    if (hasStatus(error, 404) || messageOf(error).includes('being terminated')) return false;
    throw error;
  }
}

/** Gives what it has done itself. */
async function unmuteAndRemove({ gateway, say }: Operation): Promise<string[]> {
  const done: string[] = [];
  let wasQuiet = false;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const { configurations } = await gateway.readConfigurations();
    const changes = WEBHOOK_TYPES.flatMap((type) => planHandBack(configurations, type));
    if (!changes.length && wasQuiet) return done;
    wasQuiet = !changes.length;
    for (const change of changes) {
      if ((await gateway.change(change)) !== 'written') continue;
      done.push(change.report.message);
      say(change.report.message);
    }
    if (wasQuiet) await sleep(RECHECK_MS);
  }
  throw new CannotRunError(
    'something keeps undoing the hand-back. Is ks-admission also running in another namespace?',
  );
}

/** Makes the replicas stand down, unmutes the originals and removes our entries. It needs no replica. */
export async function handBack(operation: Operation, dryRun: boolean): Promise<void> {
  const { gateway, namespace, say } = operation;
  const { configurations } = await gateway.readConfigurations();
  const secret = await gateway.readSecret();
  const changes = everyChange(configurations).map(({ report }) => report.message);
  if (!changes.length && (secret?.intent.standDown ?? true)) {
    return say('Nothing to hand back: ks-admission has no entries, and no original is muted.');
  }

  const standDown = secret?.intent.standDown
    ? []
    : [`recorded the stand-down in Secret ${namespace}/${SECRET_NAME}`];
  if (dryRun) return [...standDown, ...changes].forEach((line) => say(`${line} (dry run)`));

  if (await recordStandDown(operation)) standDown.forEach((line) => say(line));
  const done = await unmuteAndRemove(operation);
  // Running replicas do the same work, and may have been quicker.
  changes.filter((line) => !done.includes(line)).forEach((line) => say(line));
  say('Handed back. ks-admission can now be deleted, or resumed with "ks-admission take-over".');
}
