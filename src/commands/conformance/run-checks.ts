import type { TestResult } from '../junit.js';
import type { ConformanceCheck } from './check.js';
import { Mismatch } from './compare.js';
import { Unavailable } from './state/owned-objects.js';
import type { CaseStage } from './state/stage.js';
import type { ServerUnderTest } from './server-under-test.js';

const NEEDS_STATE = 'needs cluster state (--kubeconfig)';
const MAX_UNANSWERED = 3;

type Outcome = Pick<TestResult, 'status' | 'reason' | 'diff'>;

/**
 * Returns the results in the order of the checks. Without a stage, those that need cluster state are skipped.
 * It throws when the cluster fails or the run is stopped.
 */
export async function runChecks(
  checks: readonly ConformanceCheck[],
  target: ServerUnderTest,
  stage?: CaseStage,
): Promise<TestResult[]> {
  let unanswered = 0;

  async function attempt({ skip, needs, call, verify }: ConformanceCheck): Promise<Outcome> {
    if (skip ?? (needs && !stage)) return { status: 'skipped', reason: skip ?? NEEDS_STATE };
    if (unanswered >= MAX_UNANSWERED)
      return { status: 'failed', reason: 'not sent: the server has stopped answering' };
    try {
      const remark = needs && (await stage?.arrange(needs));
      const reply = await target.send(call);
      unanswered = 'fault' in reply && reply.fault !== 'dropped' ? unanswered + 1 : 0;
      return { status: 'passed', reason: verify(reply) ?? remark };
    } catch (error) {
      if (error instanceof Mismatch) return { status: 'failed', reason: error.message, diff: error.diff };
      if (error instanceof Unavailable)
        return { status: 'skipped', reason: `needs cluster state: ${error.message}` };
      throw error;
    }
  }

  // Checks that need no state run first, while the cluster is still empty.
  const queue = [...checks.entries()].sort(([, a], [, b]) => Number(!!a.needs) - Number(!!b.needs));
  const outcomes = new Array<TestResult>(checks.length);
  for (const [index, check] of queue) {
    stage?.signal.throwIfAborted();
    const startedAt = performance.now();
    const result = await attempt(check);
    const seconds = (performance.now() - startedAt) / 1000;
    outcomes[index] = { suite: check.suite, name: check.name, ...result, seconds };
  }
  return outcomes;
}
