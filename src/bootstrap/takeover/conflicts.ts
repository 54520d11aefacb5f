// Notices a controller that keeps removing a mute, as GitOps self-healing does, and reports it once.
import type { WebhookConfiguration } from '../../k8s/webhook-configuration.js';
import type { Action, RegistrationChange, StoreSecret, WriteReport } from '../actions.js';
import type { Snapshot } from '../observation.js';
import type { Announcement, Peer } from '../replicas/peers.js';

const MUTES_BEFORE_CONFLICT = 3;
// Longer than the usual sync intervals of Argo CD and Flux.
const FORGET_AFTER_MS = 30 * 60_000;
const LEAST_QUIET_MS = 60_000;

export type Conflict = NonNullable<Announcement['conflicts']>[number];

const FIXES: [RegExp, string][] = [
  [
    /argo/i,
    'in its Argo CD Application, add spec.ignoreDifferences for this object with jqPathExpressions [".webhooks[]?.objectSelector"], and the sync option RespectIgnoreDifferences=true',
  ],
  [
    /^helm-controller/,
    'in its Flux HelmRelease, add spec.driftDetection.ignore with paths ["/webhooks"] and this object as the target',
  ],
  [
    /^kustomize-controller/,
    'in the source of its Flux Kustomization, annotate this object with kustomize.toolkit.fluxcd.io/ssa: IfNotPresent',
  ],
];

/** The setting that ends the conflict. */
export function fixFor({ manager }: Conflict): string {
  return (
    FIXES.find(([pattern]) => pattern.test(manager))?.[1] ??
    'make that controller ignore webhooks[*].objectSelector in this object, or turn its self-healing off'
  );
}

export function describeConflict(conflict: Conflict): string {
  return (
    `field manager "${conflict.manager}" keeps removing the mute from ${conflict.configuration}, and each time the ` +
    `original server is called again. To end it, ${fixFor(conflict)}.`
  );
}

/** The field manager that owns an objectSelector, or else the last one to write. */
function otherWriterOf({ metadata: { managedFields = [] } }: WebhookConfiguration): string {
  const others = managedFields
    .filter(({ manager }) => manager !== 'ks-admission')
    .sort((a, b) => (a.time ?? '').localeCompare(b.time ?? ''));
  const owner = others.findLast(({ fieldsV1 }) =>
    JSON.stringify(fieldsV1 ?? {}).includes('f:objectSelector'),
  );
  return (owner ?? others.at(-1))?.manager ?? 'unknown';
}

export class ConflictTracker {
  private readonly mutes = new Map<
    string,
    { count: number; at: number; forgetAt: number; conflict?: Conflict }
  >();

  /** The conflicts that this replica has reported. Its Lease carries them to the other replicas and to `status`. */
  get current(): Conflict[] | undefined {
    const conflicts = [...this.mutes.values()].flatMap(({ conflict }) => conflict ?? []);
    return conflicts.length ? conflicts : undefined;
  }

  /** Drops the counts that are old, or that an unmute of our own would falsify. */
  forget(actions: readonly Action[], { secret }: Snapshot, uptime: number): void {
    for (const [name, { forgetAt }] of this.mutes)
      if (secret?.intent.standDown || uptime > forgetAt) this.mutes.delete(name);
    for (const action of actions)
      if (action.kind === 'write' && action.report?.reason === 'Unmuted')
        this.mutes.delete(action.configuration.metadata.name);
  }

  /** What to report for a write that has landed. */
  reportOn(
    action: RegistrationChange | StoreSecret,
    peers: readonly Peer[],
    uptime: number,
  ): WriteReport | undefined {
    if (action.kind !== 'write' || action.report?.reason !== 'Muted') return action.report;
    const { name } = action.configuration.metadata;
    const before = this.mutes.get(name) ?? { count: 0, at: uptime, conflict: undefined };
    const count = before.count + 1;
    const isKnown =
      before.conflict !== undefined ||
      peers.some(({ conflicts }) => conflicts?.some(({ configuration }) => configuration === name));
    const found =
      !isKnown && count > MUTES_BEFORE_CONFLICT
        ? { configuration: name, manager: otherWriterOf(action.configuration) }
        : undefined;
    const conflict = found ?? before.conflict;
    // A conflict is over once the other writer has missed three of its turns.
    const quietMs =
      conflict || isKnown ? Math.max(LEAST_QUIET_MS, 3 * (uptime - before.at)) : FORGET_AFTER_MS;
    this.mutes.set(name, { count, at: uptime, forgetAt: uptime + quietMs, conflict });
    if (found) return { reason: 'ConflictingWriter', message: describeConflict(found), repair: 'mute' };
    return isKnown ? { ...action.report, repair: 'mute', isRepeat: true } : action.report;
  }
}
