import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { NAMESPACE } from '../../k8s/builtin-resources.js';
import { CannotRunError, messageOf } from '../../output/errors.js';
import type { KeyPair } from '../../pki/key-pair.js';
import { hasStatus } from '../../kube-client/api-error.js';
import type { KubeClient } from '../../kube-client/client.js';
import type { Informer } from '../../kube-client/informer.js';
import type { RepairKind, Serve } from '../actions.js';
import { KubeGateway } from '../kube-gateway.js';
import type { Settings, Snapshot, TargetState } from '../observation.js';
import { issueCertificate } from '../../pki/issue.js';
import { plan } from '../plan.js';
import { sendProbe } from '../probe.js';
import { Reconciler, type PassResult } from '../reconciler.js';
import { originalsIn, type Original } from '../../registration/originals.js';
import { hostsOf } from '../../registration/webhook-address.js';
import { mintAuthority } from '../trust/authority.js';
import { expectedToken } from '../trust/publication.js';
import { keyringIn } from '../trust/secret.js';
import { Alarm } from './alarm.js';
import { Complaints } from './complaints.js';
import { daemonSetShortfall } from './daemon-set.js';
import { EventRecorder } from './events.js';
import { Prober } from './prober.js';
import { createWakers } from './wakers.js';

const CALL_TIMEOUT_MS = 5000;
const IDLE_MS = 4000;
const WAITING_MS = 500;
// Longer than a usual wait for a new CA to settle, and shorter than a liveness probe's patience.
const PATIENCE_MS = 20_000;
// More passes in a row than any sequence of ours takes: someone is undoing our writes.
const PASSES_BEFORE_SLOWING = 20;
const SLOWED_MS = 200;

export interface ReplicaOptions {
  readonly client: KubeClient;
  readonly settings: Settings;
  readonly log: Logger;
  readonly daemonSet?: string;
  /** Why we could not yet answer reviews, if so. */
  readonly unsyncedReason: () => string | undefined;
  readonly onKeyPair: (keyPair: KeyPair) => Promise<void>;
  /** Called while there is no certificate, and none in sight. */
  readonly onStalled: () => Promise<void>;
  readonly onOriginals: (originals: readonly Original[]) => void;
  readonly onRepair: (kind: RepairKind) => void;
}

/** The loop around the reconciler, in a real cluster. */
export class Replica {
  readonly caches: readonly Informer[];
  readonly prober: Prober;

  private readonly reconciler: Reconciler;
  private readonly complaints: Complaints;
  private readonly alarm = new Alarm();
  private readonly stopping = new AbortController();
  private snapshot: Snapshot | undefined;
  private shortfall: string | undefined;
  private awaitsTarget = false;

  constructor(private readonly options: ReplicaOptions) {
    const { client, settings, log } = options;
    const { namespace } = settings;
    const events = new EventRecorder(client, namespace, log);
    this.complaints = new Complaints(log);
    this.caches = createWakers(client, namespace, log, this.alarm.ring);
    this.prober = new Prober({
      send: () => sendProbe(client, namespace, this.stopping.signal),
      settleMs: settings.settleMs,
      log,
      onProgress: this.alarm.ring,
    });
    this.reconciler = new Reconciler(settings, {
      gateway: new KubeGateway(client, namespace, { timeoutMs: CALL_TIMEOUT_MS }),
      clock: { now: () => client.now(), uptime: () => performance.now() },
      plan,
      mint: (now) => mintAuthority(settings.lifetimes, now),
      serve: (action) => this.serve(action),
      probeStreak: () => this.prober.streak,
      targetState: () => this.checkTarget(),
      onSnapshot: (snapshot) => this.note(snapshot),
      report: (report) => {
        events.record(report, this.snapshot?.secret?.object.metadata.uid);
        if (report.repair) options.onRepair(report.repair);
      },
    });
  }

  get unreadyReason(): string | undefined {
    const reason = this.reconciler.unreadyReason;
    const [complaint] = this.complaints.current;
    return reason && complaint && complaint !== reason ? `${reason}: ${complaint}` : reason;
  }

  get caExpiry(): Date | undefined {
    const signing = keyringIn(this.snapshot?.secret)?.signing;
    return signing && new Date(signing.notAfter);
  }

  /** Until `stop`. Throws CannotRunError when this replica could never start. */
  async run(): Promise<void> {
    const { signal } = this.stopping;
    for (const cache of this.caches) cache.start();
    void this.prober.run(signal);
    const startedAt = performance.now();
    let [inARow, failedInARow] = [0, 0];
    while (!signal.aborted) {
      const { again, failures } = await this.pass();
      inARow = again ? inARow + 1 : 0;
      failedInARow = failures.length ? failedInARow + 1 : 0;
      if (inARow > PASSES_BEFORE_SLOWING) await sleep(SLOWED_MS);
      if (again) continue;
      const stalled = this.complaints.current.length > 0 || performance.now() - startedAt > PATIENCE_MS;
      if (!this.reconciler.serving && stalled) await this.options.onStalled();
      await this.alarm.sleep(Math.min(this.restMs(), failedInARow ? WAITING_MS * failedInARow : IDLE_MS));
    }
    // Should this fail, the entries move once the Lease is gone.
    await this.reconciler.announceLeaving().catch(() => undefined);
  }

  /** Makes no more changes. The Lease stays until `leave`, since the certificate is still being served. */
  stop(): void {
    this.stopping.abort();
    for (const cache of this.caches) cache.stop();
    this.alarm.ring();
  }

  async leave(): Promise<void> {
    await this.reconciler.membership.leave().catch((error: unknown) => {
      this.options.log.warn({ error: messageOf(error) }, 'could not delete our Lease; it will lapse');
    });
  }

  private async pass(): Promise<PassResult> {
    const result = await this.reconciler
      .pass()
      .catch((error: unknown) => ({ again: false, failures: [error] }));
    const { serving, obstacle } = this.reconciler;
    if (!serving && obstacle && this.snapshot?.secret?.content.state === 'newer')
      throw new CannotRunError(obstacle);
    const failures = [...result.failures];
    const fatal = failures.find((error) => error instanceof CannotRunError);
    if (fatal) throw fatal;
    if (!serving && failures.some((error) => hasStatus(error, 404))) {
      const created = await this.createNamespace().catch((error: unknown) => void failures.push(error));
      if (created) return { again: true, failures: [] };
    }
    this.complaints.set([...(obstacle ? [obstacle] : []), ...failures.map(messageOf)]);
    return result;
  }

  private async createNamespace(): Promise<true> {
    const { client, settings, log } = this.options;
    await client.create(NAMESPACE, { metadata: { name: settings.namespace } });
    log.info({ namespace: settings.namespace }, 'created the namespace');
    return true;
  }

  private restMs(): number {
    const keyring = keyringIn(this.snapshot?.secret);
    // The probe wakes us for the other waits.
    const waitsOnTime = keyring?.next && this.prober.succeeded !== false;
    if (waitsOnTime || this.awaitsTarget) return WAITING_MS;
    const { serving } = this.reconciler;
    const untilRenewal = serving ? serving.renewAt - this.options.client.now() : IDLE_MS;
    return Math.min(IDLE_MS, Math.max(untilRenewal, WAITING_MS));
  }

  private note(snapshot: Snapshot): void {
    if (snapshot.secret?.intent.standDown && !this.snapshot?.secret?.intent.standDown) {
      this.options.log.warn('standing down after a hand-back; "ks-admission take-over" resumes');
    }
    this.snapshot = snapshot;
    this.options.onOriginals(originalsIn(snapshot.configurations));
    this.prober.expect(this.reconciler.serving && expectedToken(snapshot));
  }

  private async checkTarget(): Promise<TargetState> {
    const { client, settings, daemonSet, unsyncedReason, log } = this.options;
    const intent = this.snapshot?.secret?.intent;
    this.awaitsTarget = false;
    // Nothing waits on it now. Should that change, it counts as unready until it has been checked.
    if (intent?.standDown || intent?.target === settings.target) return 'unready';
    const shortfall =
      daemonSet && (await daemonSetShortfall(client, settings.namespace, daemonSet).catch(messageOf));
    if (shortfall && shortfall !== this.shortfall)
      log.info(`waiting to register at ${settings.target}: ${shortfall}`);
    this.shortfall = shortfall;
    const state = unsyncedReason() ? 'unready' : shortfall ? 'partial' : 'complete';
    this.awaitsTarget = state !== 'complete';
    return state;
  }

  private async serve({ ca, notBefore, notAfter }: Serve): Promise<void> {
    const { settings, onKeyPair, log } = this.options;
    const terms = {
      commonName: 'ks-admission',
      notBefore: new Date(notBefore),
      notAfter: new Date(notAfter),
    };
    // The registered target's too: after a change of --service, the old Service may still select this pod.
    const targets = [settings.target, this.snapshot?.secret?.intent.target ?? settings.target];
    const hosts = [...new Set(targets.flatMap((target) => hostsOf(target, settings.namespace)))];
    await onKeyPair(await issueCertificate(ca, { ...terms, hosts }));
    log.info({ ca: ca.id, expires: terms.notAfter }, 'serving a new certificate');
  }
}
