import { PROBE_ENTRY } from '../../../registration/names.js';
import { sendProbe } from '../../../bootstrap/probe.js';
import type { CallCause } from '../../../registration/call-errors/causes.js';
import { readFailedCall } from '../../../registration/call-errors/classify.js';
import { messagesIn } from '../../../registration/call-errors/messages.js';
import { messageOf } from '../../../output/errors.js';
import { isMuted } from '../../../registration/mute.js';
import { pathOf, type WebhookEntry } from '../../../k8s/webhook-configuration.js';
import type { KubeClient } from '../../../kube-client/client.js';
import { webhookAt } from '../../../webhooks/index.js';
import { hostOf, type Registered } from '../entries.js';
import { dryRun } from './dry-run.js';
import { receives } from './matching.js';
import { WritePlanner } from './writes.js';

export interface Failed {
  readonly state: 'failed';
  readonly cause?: CallCause;
  /** The API server's words, after the entry's name and URL. */
  readonly detail: string;
}

/** What became of the API server's call to an entry. `unseen`: its failure would not have shown. */
export type Call =
  Failed | { readonly state: 'answered' } | { readonly state: 'unseen' | 'not run'; readonly reason: string };

interface Trial {
  /** The entries that the write goes to. */
  readonly receivers: readonly Registered[];
  readonly error: string | undefined;
}

type Sighting = readonly [Registered, Call];

const ANSWERED: Call = { state: 'answered' };
const IGNORED = 'failurePolicy Ignore hides its failures';

/** An error gives only a name, which KubeFed's two kinds of entry share, as ours do with their originals. */
function blame(namesakes: readonly Registered[], url: string | undefined): Registered | undefined {
  const failing = namesakes.filter(({ entry }) => entry.failurePolicy !== 'Ignore');
  if (url === undefined || !URL.canParse(url)) {
    const hasOddPath = ({ entry }: Registered): boolean => webhookAt(pathOf(entry))?.path !== pathOf(entry);
    return failing.find(hasOddPath) ?? failing[0];
  }
  const { hostname, pathname } = new URL(url);
  const onHost = failing.filter(({ entry }) => hostOf(entry) === hostname);
  return onHost.find(({ entry }) => pathOf(entry) === pathname) ?? onHost[0] ?? failing[0];
}

function admitted({ entry }: Registered): Call {
  if (!entry.matchConditions?.length) return ANSWERED;
  return { state: 'unseen', reason: 'its matchConditions may have passed over the write' };
}

/** The API server calls mutating entries first, then validating ones at once, and reports one error. */
function interpret(target: Registered, { receivers, error }: Trial): Sighting[] {
  if (error === undefined) return [[target, admitted(target)]];
  const [message] = messagesIn(error);
  if (!message?.entry) return [[target, { state: 'not run', reason: error }]];
  const namesakes = receivers.filter(({ entry }) => entry.name === message.entry);
  const sightings: Sighting[] = [];
  let speaker: Registered | undefined;
  if (message.kind === 'denial') {
    const validating = namesakes.filter(({ type }) => type === 'validating');
    const deniers = validating.length ? validating : namesakes;
    speaker = deniers[0];
    if (speaker && deniers.length === 1) sightings.push([speaker, ANSWERED]);
  } else {
    const { cause, url, reason: detail } = readFailedCall(message.detail);
    speaker = blame(namesakes, url);
    if (speaker) sightings.push([speaker, { state: 'failed', cause, detail }]);
  }
  const cameFirst = target.type === 'mutating' && speaker?.type === 'validating';
  const reason = speaker
    ? `the API server reports one error, and it came from ${speaker.type} entry ${message.entry}`
    : error;
  return [...sightings, [target, cameFirst ? admitted(target) : { state: 'unseen', reason }]];
}

// Where several writes reached one entry, the weightiest sighting stands.
const WEIGHT = { 'not run': 0, unseen: 1, answered: 2, failed: 3 };

/**
 * Has the API server call each target, through dry-run writes that run side by side. The result also holds
 * any other entry that failed one of these writes.
 */
export async function callEntries(
  client: KubeClient,
  targets: readonly Registered[],
  all: readonly Registered[],
): Promise<Map<WebhookEntry, Call>> {
  const active = all.filter(({ entry }) => !isMuted(entry));
  const planner = new WritePlanner(client, active);
  const sent = new Map<string, Promise<string | undefined>>();

  async function probe(target: Registered, namespace: string): Promise<Sighting[]> {
    const result = await sendProbe(client, namespace);
    if (result.outcome === 'failed') return interpret(target, { receivers: active, error: result.error });
    const silent: Call = { state: 'unseen', reason: 'the write was admitted with no answer from the probe' };
    return [[target, result.outcome === 'answered' ? ANSWERED : silent]];
  }

  async function call(target: Registered): Promise<Sighting[]> {
    if (target.owner && target.entry.name === PROBE_ENTRY) return probe(target, target.owner);
    if (target.entry.failurePolicy === 'Ignore') return [[target, { state: 'unseen', reason: IGNORED }]];
    try {
      const write = await planner.writeFor(target);
      const key = JSON.stringify(write);
      if (!sent.has(key)) sent.set(key, dryRun(client, write));
      const receivers = active.filter(({ entry }) => receives(entry, write));
      return interpret(target, { receivers, error: await sent.get(key) });
    } catch (error) {
      return [[target, { state: 'not run', reason: messageOf(error) }]];
    }
  }

  const sightings = (await Promise.all(targets.map(call))).flat();
  sightings.sort(([, a], [, b]) => WEIGHT[a.state] - WEIGHT[b.state]);
  return new Map(sightings.map(([{ entry }, result]) => [entry, result]));
}
