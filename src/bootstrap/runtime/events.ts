import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { EVENT } from '../../k8s/resource.js';
import type { KubeClient } from '../../kube-client/client.js';
import { messageOf } from '../../output/errors.js';
import { SECRET_NAME } from '../../registration/names.js';
import type { WriteReport } from '../actions.js';

// A tool that keeps undoing our writes must not fill etcd with Events.
const MOST_PER_MINUTE = 120;

/** Leaves a log line, and an Event on the Secret. A failed Event holds nothing up. */
export class EventRecorder {
  private minute = 0;
  private sent = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly namespace: string,
    private readonly log: Logger,
  ) {}

  record({ reason, message, repair }: WriteReport, secretUid: string | undefined): void {
    this.log[repair ? 'warn' : 'info']({ reason, repair }, message);
    const minute = Math.floor(performance.now() / 60_000);
    if (minute !== this.minute) [this.minute, this.sent] = [minute, 0];
    if (++this.sent > MOST_PER_MINUTE) return;

    const { namespace } = this;
    const time = new Date(this.client.now()).toISOString();
    const event = {
      metadata: { name: `${SECRET_NAME}.${randomBytes(8).toString('hex')}`, namespace },
      involvedObject: { apiVersion: 'v1', kind: 'Secret', name: SECRET_NAME, namespace, uid: secretUid },
      type: repair ? 'Warning' : 'Normal',
      reason,
      message,
      source: { component: 'ks-admission' },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    this.client.create(EVENT, event).catch((error: unknown) => {
      this.log.warn({ reason, error: messageOf(error) }, 'could not record an Event');
    });
  }
}
