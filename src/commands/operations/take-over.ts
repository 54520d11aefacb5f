import { CannotRunError } from '../../output/errors.js';
import { isMuted } from '../../registration/mute.js';
import { WEBHOOK_TYPES } from '../../k8s/webhook-configuration.js';
import { ourConfiguration, registeredTarget } from '../../registration/configurations.js';
import { takeSnapshot } from '../../bootstrap/gateway.js';
import { SECRET_NAME } from '../../registration/names.js';
import type { Snapshot } from '../../bootstrap/observation.js';
import { obstacleIn } from '../../bootstrap/plan.js';
import { agreedPaths, newestOf } from '../../bootstrap/replicas/agreement.js';
import { planMutes } from '../../bootstrap/takeover/mutes.js';
import { originalsIn } from '../../registration/originals.js';
import { titleOf } from '../../bootstrap/takeover/registration.js';
import { successorsOf } from '../../bootstrap/takeover/successors.js';
import { changeIntent, followReplicas, requireReplica, type Operation } from './operation.js';

export interface TakeOverOptions {
  readonly dryRun: boolean;
  readonly timeoutMs: number;
}

/** What the replicas have yet to do, in the words for having done it. */
function outstanding({ configurations, peers }: Snapshot): string[] {
  const target = newestOf(peers)?.target;
  if (target === undefined) return [];
  const successors = successorsOf(originalsIn(configurations), agreedPaths(peers, target));
  const unmuted = new Set(
    successors.flatMap(({ original }) => (original && !isMuted(original.entry) ? original.entry : [])),
  );
  return WEBHOOK_TYPES.flatMap((type) => {
    const entries =
      registeredTarget(configurations) === target ? ourConfiguration(configurations, type)?.webhooks : [];
    const missing = successors
      .filter(
        ({ webhook, terms }) => webhook.type === type && !entries?.some(({ name }) => name === terms.name),
      )
      .map(({ terms }) => terms.name);
    const registration = missing.length
      ? [`registered ${missing.join(', ')} in ${titleOf(type)}, at ${target}`]
      : [];
    return [...registration, ...planMutes(configurations, type, unmuted).map(({ report }) => report.message)];
  });
}

/** Ends the stand-down, and follows the replicas until they have taken over. */
export async function takeOver(operation: Operation, { dryRun, timeoutMs }: TakeOverOptions): Promise<void> {
  const { gateway, namespace, say } = operation;
  const first = await takeSnapshot(gateway);
  const obstacle = obstacleIn(first, namespace);
  if (obstacle) throw new CannotRunError(obstacle);
  requireReplica(operation, first, 'answer the calls');

  const resumption = first.secret?.intent.standDown
    ? [`ended the stand-down in Secret ${namespace}/${SECRET_NAME}`]
    : [];
  let pending = outstanding(first);
  if (!resumption.length && !pending.length)
    return say('Nothing to take over: ks-admission already answers for every original that it can.');
  if (dryRun) return [...resumption, ...pending].forEach((line) => say(`${line} (dry run)`));

  if (resumption.length) await changeIntent(operation, (intent) => ({ ...intent, standDown: false }));
  resumption.forEach((line) => say(line));
  say('waiting for the probe to be answered throughout the settle time');
  await followReplicas(operation, timeoutMs, (snapshot) => {
    if (snapshot.secret?.intent.standDown)
      throw new CannotRunError('someone has run hand-back in the meantime.');
    const left = outstanding(snapshot);
    pending.filter((line) => !left.includes(line)).forEach((line) => say(line));
    pending = left;
    return !left.length;
  });
  say('ks-admission has taken over.');
}
