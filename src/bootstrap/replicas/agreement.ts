import type { WebhookAddress } from '../../registration/webhook-address.js';
import type { Peer } from './announcement.js';

// Only replicas that have a certificate count, so one that crashes at each start changes nothing.
const serves = ({ ca }: Peer): boolean => ca !== undefined;
const stays = (peer: Peer): boolean => serves(peer) && !peer.leaving;

function firstNonEmpty(...choices: (readonly Peer[])[]): readonly Peer[] {
  return choices.find((choice) => choice.length) ?? [];
}

export function newestOf(peers: readonly Peer[]): Peer | undefined {
  const byStart = (a: Peer, b: Peer): number =>
    a.startedAt - b.startedAt || (a.lease.metadata.name < b.lease.metadata.name ? -1 : 1);
  return firstNonEmpty(peers.filter(stays), peers).toSorted(byStart).at(-1);
}

/** No replica stays behind this address, so calls to it are failing or are about to. */
export function isDeserted(peers: readonly Peer[], target: WebhookAddress | undefined): boolean {
  return !peers.some((peer) => peer.target === target && stays(peer));
}

/** The paths that every replica behind the address serves. With none left there, those of all replicas. */
export function agreedPaths(peers: readonly Peer[], target: WebhookAddress): string[] {
  const serving = peers.filter(serves);
  const voters = firstNonEmpty(
    serving.filter((peer) => peer.target === target),
    serving,
    peers,
  );
  return (voters[0]?.paths ?? []).filter((path) => voters.every((peer) => peer.paths.includes(path)));
}
