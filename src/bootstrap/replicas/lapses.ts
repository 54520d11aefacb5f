import { LAPSE_MS, type Lease } from './announcement.js';

// After a longer gap in our own reads, the others may have been as cut off as we were.
const LONGEST_GAP_MS = LAPSE_MS / 2;

/** Finds the Leases that stand still. It times them by our own steady clock, and never trusts theirs. */
export class LapseTracker {
  private firstSeen = new Map<string, number>();
  private lastLook = -Infinity;

  lapsed(leases: readonly Lease[], uptime: number): Lease[] {
    const keyOf = ({ metadata }: Lease): string => `${metadata.name} ${metadata.resourceVersion}`;
    const known = uptime - this.lastLook > LONGEST_GAP_MS ? undefined : this.firstSeen;
    this.firstSeen = new Map(leases.map(keyOf).map((key) => [key, known?.get(key) ?? uptime]));
    this.lastLook = uptime;
    return leases.filter((lease) => uptime - (this.firstSeen.get(keyOf(lease)) ?? uptime) > LAPSE_MS);
  }
}
