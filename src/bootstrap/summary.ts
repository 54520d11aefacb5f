// What a snapshot means to an operator. `status`, `doctor`, `take-over` and the metrics all read this.
import { WEBHOOK_TYPES } from '../k8s/webhook-configuration.js';
import { ourConfiguration, registeredAddress, titleOf } from '../registration/configurations.js';
import { conversionsIn } from '../registration/conversions.js';
import { isMuted } from '../registration/mute.js';
import {
  belongsToKubeSphere4,
  callsOriginalServer,
  candidatesIn,
  isKubeSphere4,
  KUBESPHERE_4_NOTICE,
  otherWebhooks,
} from '../registration/originals.js';
import { addressOf, type WebhookAddress } from '../registration/webhook-address.js';
import type { FamilyName } from '../webhooks/family.js';
import { FAMILY_NAMES } from '../webhooks/index.js';
import type { Snapshot } from './observation.js';
import { agreedPaths, isRunning, newestOf } from './replicas/peers.js';
import { fixFor, type Conflict } from './takeover/conflicts.js';
import { repointedMessage, shouldCallUs } from './takeover/crds.js';
import { disablingEdit } from './takeover/edits.js';
import { isMarkedForRemoval } from './takeover/hand-back.js';
import { planMutes } from './takeover/mutes.js';
import { replacementsIn } from './takeover/replacements.js';
import { keyringIn } from './trust/secret.js';

// A family is in the first of these states that any of its webhooks is in.
const STATES = ['not-taken-over', 'pending', 'taken-over'] as const;
const NOT_OFFERED = 'a replica does not serve it, or lacks the rights to register it';

export interface FamilySummary {
  readonly name: FamilyName;
  /** `absent` means that the cluster has no original, and that we register nothing for the family. */
  readonly state: (typeof STATES)[number] | 'absent';
  /** Why it is not taken over. */
  readonly reason?: string;
}

export interface ReplicaSummary {
  readonly name: string;
  readonly release: string;
  readonly address: WebhookAddress;
  /** The id of the CA that signed its certificate. */
  readonly ca?: string;
  /** It has renewed its Lease lately, and is not shutting down. */
  readonly running: boolean;
  readonly leaving: boolean;
  readonly missingRights: readonly string[];
}

export interface Summary {
  /** A replica serves, and every webhook, mute and CRD that the replicas can take is at the newest one's address. */
  readonly takenOver: boolean;
  readonly standDown: boolean;
  /** The address that our webhooks call now. */
  readonly address?: WebhookAddress;
  /** What the replicas have yet to do, in the words that report it as done. */
  readonly pending: readonly string[];
  readonly families: readonly FamilySummary[];
  readonly replicas: readonly ReplicaSummary[];
  readonly caExpiry?: Date;
  readonly conflicts: readonly (Conflict & { readonly fix: string })[];
  readonly kubeSphere4: boolean;
  /** The unmuted webhooks and the CRDs that call KubeSphere's or KubeFed's own server. */
  readonly stillCallingOriginals: readonly { object: string; webhook?: string; service: string }[];
  /** Our webhooks that the control plane keeps from doing their job, so that their originals stay unmuted. */
  readonly disabledWebhooks: readonly string[];
  /** Why a takeover leaves something alone that the replicas serve. */
  readonly notices: readonly string[];
}

interface TakeoverProgress {
  readonly parts: FamilySummary[];
  readonly pending: string[];
  readonly disabled: string[];
  readonly notices: string[];
}

function webhookProgress(
  { configurations }: Snapshot,
  address: WebhookAddress | undefined,
  paths: readonly string[],
): TakeoverProgress {
  const progress: TakeoverProgress = { parts: [], pending: [], disabled: [], notices: [] };
  const replacements = replacementsIn(configurations, paths);
  const registeredAt = registeredAddress(configurations);
  for (const { webhook, entry, declined } of candidatesIn(configurations)) {
    if (replacements.some(({ original }) => original?.entry === entry)) continue;
    progress.parts.push({ name: webhook.family, state: 'not-taken-over', reason: declined ?? NOT_OFFERED });
    if (declined && declined !== KUBESPHERE_4_NOTICE)
      progress.notices.push(`webhook ${entry.name} is not taken over: ${declined}`);
  }
  for (const type of WEBHOOK_TYPES) {
    const current = ourConfiguration(configurations, type);
    const registered = current && !isMarkedForRemoval(current) ? (current.webhooks ?? []) : [];
    const [missing, working] = [[] as string[], [] as typeof replacements];
    for (const replacement of replacements.filter(({ webhook }) => webhook.type === type)) {
      const { webhook, spec, original } = replacement;
      const edit = disablingEdit(current, replacement, registeredAt);
      if (edit) {
        const reason = `the control plane ${edit} as we register it`;
        progress.parts.push({
          name: webhook.family,
          state: 'not-taken-over',
          reason: `webhook ${spec.name}: ${reason}`,
        });
        progress.disabled.push(spec.name);
        progress.notices.push(`webhook ${spec.name} is not taken over: ${reason}`);
        continue;
      }
      const ours = registered.find(({ name }) => name === spec.name);
      if (!ours || addressOf(ours.clientConfig) !== address) missing.push(spec.name);
      working.push(replacement);
      const isDone = ours && (!original || isMuted(original.entry));
      progress.parts.push({ name: webhook.family, state: isDone ? 'taken-over' : 'pending' });
    }
    if (missing.length)
      progress.pending.push(`registered ${missing.join(', ')} in ${titleOf(type)}, at ${address}`);
    progress.pending.push(
      ...planMutes(configurations, type, working).flatMap(({ report }) => report?.message ?? []),
    );
  }
  return progress;
}

function crdProgress(
  snapshot: Snapshot,
  address: WebhookAddress | undefined,
  paths: readonly string[],
): TakeoverProgress {
  const progress: TakeoverProgress = { parts: [], pending: [], disabled: [], notices: [] };
  for (const item of conversionsIn(snapshot).filter(({ calls }) => calls !== 'other')) {
    const { family: name, server } = item.conversion;
    if (address === undefined || !shouldCallUs(item, snapshot.configurations, paths)) {
      const reason = belongsToKubeSphere4(server, snapshot.configurations)
        ? KUBESPHERE_4_NOTICE
        : NOT_OFFERED;
      progress.parts.push({ name, state: 'not-taken-over', reason });
    } else if (item.hasNewerFormat) {
      const reason = `a later release has annotated CRD ${item.name}, so only its caBundle is kept current`;
      progress.parts.push({ name, state: 'not-taken-over', reason });
      progress.notices.push(reason);
    } else {
      progress.parts.push({ name, state: item.calls === 'us' ? 'taken-over' : 'pending' });
      if (addressOf(item.clientConfig) !== address)
        progress.pending.push(repointedMessage(item.name, address));
    }
  }
  return progress;
}

function stillCallingOriginals(snapshot: Snapshot): Summary['stillCallingOriginals'] {
  const webhooks = otherWebhooks(snapshot.configurations)
    .filter(({ entry }) => callsOriginalServer(entry) && !isMuted(entry))
    .map(({ type, configuration, entry }) => ({
      object: titleOf(type, configuration),
      webhook: entry.name,
      service: entry.clientConfig.service?.name ?? '',
    }));
  const crds = conversionsIn(snapshot)
    .filter(({ calls }) => calls === 'original')
    .map(({ name, conversion }) => ({
      object: `CustomResourceDefinition ${name}`,
      service: conversion.server.name,
    }));
  return [...webhooks, ...crds];
}

export function summarize(snapshot: Snapshot, now: number): Summary {
  const { configurations, peers, secret } = snapshot;
  const standDown = secret?.intent.standDown ?? false;
  const wanted = newestOf(peers)?.target;
  const paths = wanted === undefined ? [] : agreedPaths(peers, wanted);
  const progress = [webhookProgress(snapshot, wanted, paths), crdProgress(snapshot, wanted, paths)];
  const pending = progress.flatMap((each) => each.pending);

  const commonReason = standDown
    ? 'it has been handed back'
    : peers.length
      ? undefined
      : 'no replica is running';
  const families = FAMILY_NAMES.map((name): FamilySummary => {
    const parts = progress.flatMap((each) => each.parts).filter((part) => part.name === name);
    const [worst] = STATES.flatMap((state) => parts.filter((part) => part.state === state));
    if (!worst) return { name, state: 'absent' };
    return commonReason ? { name, state: 'not-taken-over', reason: commonReason } : worst;
  });

  const address = registeredAddress(configurations);
  const serves = peers.some(
    (peer) => peer.target === address && peer.ca !== undefined && isRunning(peer, now),
  );
  const conflicts = new Map(
    peers.flatMap((peer) => peer.conflicts ?? []).map((each) => [each.configuration, each]),
  );
  const signing = keyringIn(secret)?.signing;
  const kubeSphere4 = isKubeSphere4(configurations);
  return {
    takenOver: !standDown && serves && address === wanted && !pending.length,
    standDown,
    address,
    pending,
    families,
    replicas: peers.map((peer) => ({
      name: peer.lease.metadata.name,
      release: peer.release,
      address: peer.target,
      ca: peer.ca,
      running: isRunning(peer, now),
      leaving: peer.leaving ?? false,
      missingRights: peer.missingRights ?? [],
    })),
    caExpiry: signing && new Date(signing.notAfter),
    conflicts: [...conflicts.values()].map((conflict) => ({ ...conflict, fix: fixFor(conflict) })),
    kubeSphere4,
    stillCallingOriginals: stillCallingOriginals(snapshot),
    disabledWebhooks: progress.flatMap((each) => each.disabled),
    notices: [...(kubeSphere4 ? [KUBESPHERE_4_NOTICE] : []), ...progress.flatMap((each) => each.notices)],
  };
}
