import type { Target } from '../target.js';
import type { Peer } from './announcement.js';

export function newestOf(peers: readonly Peer[]): Peer | undefined {
  const byStart = (a: Peer, b: Peer): number =>
    a.startedAt - b.startedAt || (a.lease.metadata.name < b.lease.metadata.name ? -1 : 1);
  return peers.toSorted(byStart).at(-1);
}

/** The paths that every replica behind the target serves. With none left there, those of all replicas. */
export function agreedPaths(peers: readonly Peer[], target: Target): string[] {
  const behind = peers.filter((peer) => peer.target === target);
  const voters = behind.length ? behind : peers;
  return (voters[0]?.paths ?? []).filter((path) => voters.every((peer) => peer.paths.includes(path)));
}
