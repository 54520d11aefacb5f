import { randomUUID } from 'node:crypto';
import { KUBEFED_CLUSTER } from '../../src/webhooks/kubefed/resources.js';
import { USER } from '../../src/webhooks/users/directory.js';
import type { Scope } from './cleanup.js';
import type { Cluster } from './cluster.js';
import { sleep, until } from './wait.js';

const TAKEN_EMAIL = 'taken@example.com';

/** Writes that pass through a KubeSphere webhook and a KubeFed one. Call it before any is registered. */
export async function sampleWrites({ client }: Cluster) {
  const user = (email: string) =>
    client.create<any>(USER, { metadata: { name: randomUUID() }, spec: { email } });
  const member = (apiEndpoint: string) =>
    client.create<any>(KUBEFED_CLUSTER, {
      metadata: { name: randomUUID(), namespace: 'kube-federation-system' },
      spec: { apiEndpoint, secretRef: { name: 'member' } },
    });
  await user(TAKEN_EMAIL);

  const outcomeOf = (write: Promise<unknown>) =>
    write.then(
      () => 'admitted',
      ({ message }) => (message.includes('denied the request') ? 'denied' : (message as string)),
    );
  /** Each gives `admitted`, `denied` or the API server's error, for both webhooks. */
  const valid = () =>
    Promise.all([user(`${randomUUID()}@example.com`), member('https://example.com')].map(outcomeOf));
  const invalid = () => Promise.all([user(TAKEN_EMAIL), member('')].map(outcomeOf));
  const all = (outcomes: string[], wanted: string) => {
    if (outcomes.some((outcome) => outcome !== wanted)) throw new Error(outcomes.join('; '));
    return true;
  };

  return {
    valid,
    invalid,
    untilJudged: () =>
      until('right verdicts', async () => all(await valid(), 'admitted') && all(await invalid(), 'denied')),

    /** Writes without a pause until the returned function is called, which gives what went wrong. */
    keepWriting(scope: Scope) {
      const tally = { writes: 0, failed: [] as string[], invalidAdmitted: 0 };
      let stopping = false;
      const done = (async () => {
        while (!stopping) {
          const [good, bad] = await Promise.all([valid(), invalid(), sleep(20)]);
          tally.writes += good.length + bad.length;
          tally.failed.push(...good.filter((outcome) => outcome !== 'admitted'));
          tally.failed.push(...bad.filter((outcome) => outcome !== 'admitted' && outcome !== 'denied'));
          tally.invalidAdmitted += bad.filter((outcome) => outcome === 'admitted').length;
        }
        return tally;
      })();
      const stop = () => ((stopping = true), done);
      scope.teardown(stop);
      return stop;
    },
  };
}

export function assertFlawless(t: any, { writes, failed, invalidAdmitted }) {
  t.ok(writes > 0, `${writes} writes were made`);
  t.same(failed, [], 'none failed');
  t.equal(invalidAdmitted, 0, 'no invalid object was admitted');
}
