import { admitWithWarning, type Verdict } from '../../../admission/verdict.js';
import { DEPLOYMENT } from '../../../k8s/resource.js';
import { hasStatus } from '../../../kube-client/client.js';
import { messageOf } from '../../../output/errors.js';
import { ThrottledLog } from '../../../output/throttled-log.js';
import { KS_CONTROLLER_MANAGER } from '../../family.js';
import { SHARED_CALL, SharedReads, untilDoneOrAborted } from '../../live/concurrency.js';
import type { LiveContext } from '../../live/part.js';

const { name: NAME } = KS_CONTROLLER_MANAGER;

/**
 * KubeSphere's controller, which recounts usage when a Pod goes. While it is down, our charges only add up and
 * would lock every workspace out. The original webhook runs in the same process, and then fails open.
 */
export class QuotaController {
  namespace = KS_CONTROLLER_MANAGER.namespace;
  private isDown = false;
  private readonly reads = new SharedReads(() => this.read());
  private readonly log: ThrottledLog;

  constructor(private readonly context: LiveContext) {
    this.log = new ThrottledLog(context.log, Infinity);
  }

  /** Turns a denial into a warning if the controller is down. If time runs out, the last reading decides. */
  async waiveIfDown(verdict: Verdict, signal: AbortSignal): Promise<Verdict> {
    if (verdict.allowed) return verdict;
    await untilDoneOrAborted(this.reads, signal);
    if (!this.isDown) return verdict;
    return admitWithWarning(
      `workspace quota is not enforced while ${NAME} has no available replica: ${verdict.message}`,
    );
  }

  private async read(): Promise<void> {
    const { client } = this.context;
    try {
      const found = await client.get(DEPLOYMENT, NAME, this.namespace, SHARED_CALL);
      this.isDown = found !== undefined && !found.status?.availableReplicas;
      if (!this.isDown) this.log.clear();
      else
        this.log.warn('down', {}, `${NAME} has no available replica, so workspace quotas are not enforced`);
    } catch (error) {
      if (hasStatus(error, 403)) this.isDown = false;
      const cause = messageOf(error);
      this.log.warn('unknown', { cause }, `cannot tell whether ${NAME} is recounting quota usage`);
    }
  }
}
