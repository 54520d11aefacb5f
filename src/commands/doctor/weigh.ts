import type { EntryCause } from '../../registration/call-errors/causes.js';
import { pathOf } from '../../k8s/webhook-configuration.js';
import type { Call, Failed } from './calls/calls.js';
import type { ProxyUse } from './checks/proxy.js';
import { hostOf, portOf, shareServer } from './entries.js';
import type { Fault } from './finding.js';
import { redactUrls } from './redact.js';
import { staticFaults, type Inspected } from './static-findings.js';
import { SYMPTOMS } from './symptoms.js';

/** All that was seen of one entry. */
export interface Observed extends Inspected {
  /** Undefined when none was tried: the entry is muted, or someone else's. */
  readonly call: Call | undefined;
  readonly proxy: ProxyUse;
}

/** The failures that only a server which was reached can cause. */
const AFTER_CONNECTING: readonly (EntryCause | undefined)[] = [
  'ca-mismatch',
  'cert-name',
  'cert-dates',
  'wrong-path',
];

export function wasReached(item: Observed, all: readonly Observed[]): boolean {
  return all.some(
    (peer) =>
      shareServer(item, peer) &&
      (peer.call?.state === 'answered' ||
        (peer.call?.state === 'failed' && AFTER_CONNECTING.includes(peer.call.cause))),
  );
}

/** The entry's own failure, or else one at the same server that it must share. */
function failureOf(item: Observed, all: readonly Observed[]): { call: Failed; own: boolean } | undefined {
  if (item.call?.state === 'failed') return { call: item.call, own: true };
  if (item.call?.state === 'answered') return undefined;
  for (const peer of all.filter((other) => shareServer(item, other))) {
    if (peer.call?.state !== 'failed' || !peer.call.cause || peer.call.cause === 'wrong-path') continue;
    const sameTrust = peer.entry.clientConfig.caBundle === item.entry.clientConfig.caBundle;
    if (sameTrust || !AFTER_CONNECTING.includes(peer.call.cause)) return { call: peer.call, own: false };
  }
  return undefined;
}

/** Text alone misleads, so the objects have their say. */
function causeOf({ cause, detail }: Failed, { service, proxy }: Observed): EntryCause {
  if (cause === 'unreachable' && service?.endpoints === 'none-ready') return 'backend-down';
  if (cause === 'unreachable' && proxy.evidence.length) return 'apiserver-proxy';
  if (detail.includes('no endpoints available') && service?.endpoints === 'ready') return 'unreachable';
  return cause ?? 'unknown';
}

function liveFault(item: Observed, all: readonly Observed[]): Fault | undefined {
  const failure = failureOf(item, all);
  if (!failure) return undefined;
  const cause = causeOf(failure.call, item);
  const { secret } = item.certificate;
  const path = cause === 'wrong-path' ? pathOf(item.entry) : '';
  const address = `${hostOf(item.entry)}:${portOf(item.entry)}${path}`;
  const evidence = [
    `In a dry-run write, the call to ${address} ended in: ${redactUrls(failure.call.detail)}`,
  ];
  if (!failure.own) {
    evidence.push(
      `The ${item.type} entry ${item.entry.name} was not seen to fail, but calls the same server.`,
    );
  }
  if (cause === 'apiserver-proxy') evidence.push(...item.proxy.evidence);
  if ((cause === 'unreachable' || cause === 'backend-down') && item.service?.endpoints === 'ready') {
    evidence.push('The Service has ready endpoints.');
  }
  if (cause === 'ca-mismatch' && secret?.matches) {
    evidence.push(
      `Secret ${secret.namespace}/${secret.name} matches the caBundle, so the pod serves another.`,
    );
  }
  const inferred =
    !failure.own ||
    cause !== (failure.call.cause ?? 'unknown') ||
    cause === 'unreachable' ||
    (cause === 'apiserver-proxy' && !item.proxy.evidence.length);
  return { cause, certainty: inferred ? 'likely' : 'confirmed', summary: SYMPTOMS[cause], evidence };
}

/** The static faults that the calls do not disprove. */
function standingFaults(item: Observed, reached: boolean, live: Fault | undefined): Fault[] {
  const blockedEarlier = live?.cause === 'apiserver-proxy' || live?.cause === 'unreachable';
  return staticFaults(item).flatMap((fault): Fault[] => {
    if (fault.cause === 'backend-down') {
      return reached || (blockedEarlier && item.service?.endpoints === 'unlisted') ? [] : [fault];
    }
    if (item.call?.state !== 'answered') return [fault];
    const latent =
      'Calls work for now. They may stop once the pod loads the Secret, or a connection is renewed.';
    return [{ ...fault, certainty: 'possible', evidence: [...fault.evidence, latent] }];
  });
}

function proxyFaults({ proxy }: Observed, reached: boolean, others: readonly Fault[]): Fault[] {
  const explained = others.some(({ cause }) => cause === 'apiserver-proxy' || cause === 'leftover');
  if (!proxy.evidence.length || explained || (reached && proxy.everywhere)) return [];
  const partial = 'A call got through, but perhaps from an API server without these variables.';
  const evidence = reached ? [...proxy.evidence, partial] : proxy.evidence;
  const certainty = reached ? 'possible' : 'likely';
  return [{ cause: 'apiserver-proxy', certainty, summary: SYMPTOMS['apiserver-proxy'], evidence }];
}

/** An entry's faults, one for each cause. What the API server met outranks what the objects suggest. */
export function weigh(item: Observed, all: readonly Observed[]): Fault[] {
  const reached = wasReached(item, all);
  const live = liveFault(item, all);
  const standing = standingFaults(item, reached, live);
  const twin = standing.find(({ cause }) => cause === live?.cause);
  const faults = standing.filter((fault) => fault !== twin);
  if (live && twin) {
    const certainty = twin.certainty === 'confirmed' ? 'confirmed' : live.certainty;
    faults.unshift({ ...twin, certainty, evidence: [...live.evidence, ...twin.evidence] });
  } else if (live) {
    faults.unshift(live);
  }
  return [...faults, ...proxyFaults(item, reached, faults)];
}
