// The live ledger against a real API server. A wrapped client counts its calls, and plays the faults.
import t from 'tap';
import { NATIVE_QUOTA } from '../../src/k8s/resource.js';
import { ApiError } from '../../src/kube-client/client.js';
import { LiveQuotas } from '../../src/webhooks/quota/live/ledger.js';
import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/quota.js';
import { startCluster } from '../support/cluster.js';
import { nativeQuota, pod, told, verdictOf, workspaceQuota } from '../support/kubesphere-objects.js';
import { createQuota, createWorkspace, statusOf } from '../support/quota-cluster.js';
import { silentLog } from '../support/server.js';
import { kubernetes, needs } from '../support/tools.js';
import { until } from '../support/wait.js';

const never = () => new Promise<never>(() => undefined);

t.test('the live quota ledger', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t, { crds: [WORKSPACE_QUOTA], namespaces: [] });
  const usedPods = async (name: string) => (await statusOf(cluster, name)).total.used.pods;

  function startLedger(t, { answerWithinMs = 60_000, maxWaiting = 2000 } = {}) {
    const ledger = {
      calls: [] as string[],
      paths: [] as string[],
      /** Stands between the ledger and each write. */
      onWrite: ((send) => send()) as (send: () => Promise<unknown>, name: string) => Promise<unknown>,
      /** While true, no watch delivers anything new. */
      deaf: false,
      writes: () => ledger.calls.filter((method) => method === 'PUT').length,
      verdict: (namespace: string) =>
        verdictOf(
          'workspace-quota',
          { stateOf: () => quotas as any },
          { object: pod({}, { namespace }), signal: AbortSignal.timeout(answerWithinMs) },
        ),
      create: (namespace: string) => told(ledger.verdict(namespace)),
      createMany: (namespace: string, count: number) =>
        Promise.all(Array.from({ length: count }, () => ledger.create(namespace))),
      async activate() {
        quotas.setActive(true);
        await until('the caches', () => quotas.caches().every((cache) => !cache.unsyncedReason));
        [ledger.calls, ledger.paths] = [[], []];
      },
    };
    const client = Object.create(cluster.client);
    client.exchange = (method, path, options, consume) => {
      const send = () => cluster.client.exchange(method, path, options, consume);
      if (options.query?.watch) return ledger.deaf ? never() : send();
      // An informer's heartbeat.
      if (options.query?.fieldSelector) return send();
      ledger.calls.push(method);
      ledger.paths.push(path);
      return method === 'PUT' ? ledger.onWrite(send, path.split('/').at(-2)) : send();
    };
    const quotas = new LiveQuotas({ client, log: silentLog, namespace: 'unused' }, maxWaiting);
    t.teardown(() => quotas.setActive(false));
    return Object.assign(ledger, { quotas });
  }

  /** Another writer takes room for some Pods. */
  async function take(name: string, pods: number) {
    const quota = await cluster.client.get<any>(WORKSPACE_QUOTA, name);
    quota.status.total.used.pods = `${Number(quota.status.total.used.pods) + pods}`;
    await cluster.client.update(WORKSPACE_QUOTA, quota, { subresource: 'status' });
  }

  await t.test('with no workspace quota, answers come at once from the caches', async (t) => {
    await cluster.createNamespace('native');
    const quota = nativeQuota({ pods: '2' }, { pods: '2' }, { namespace: 'native' });
    const stored = await cluster.client.create(NATIVE_QUOTA, quota);
    await cluster.client.update(NATIVE_QUOTA, { ...stored, status: quota.status }, { subresource: 'status' });
    const ledger = startLedger(t);
    t.same(ledger.quotas.caches(), [], 'nothing is watched before it is active');
    await ledger.activate();
    t.strictSame(ledger.verdict('too-new-for-the-cache'), { allowed: true });
    t.match(ledger.verdict('native'), { code: 403, message: /exceeded quota: n, requested: pods=1/ });
    await cluster.client.delete(NATIVE_QUOTA, quota);
    await until('the deletion to be seen', () => (ledger.verdict('native') as any).allowed);
    t.same(ledger.calls, []);
    ledger.quotas.setActive(false);
    t.same(ledger.quotas.caches(), []);
  });

  await t.test('while it is not active, it judges and charges from live reads', async (t) => {
    await createWorkspace(cluster, 'inactive', { pods: '1' });
    const ledger = startLedger(t);
    t.equal(await ledger.create('inactive'), 'admitted');
    t.match(await ledger.create('inactive'), /^403 .* used: pods=1/);
    t.equal(await ledger.create('nowhere'), '500 namespaces "nowhere" not found');
  });

  await t.test('a burst is charged in two writes, and unknown fields survive', async (t) => {
    const stored = await createWorkspace(cluster, 'burst', { pods: '1k' });
    const status = { ...stored.status, note: 'kept' };
    await cluster.client.update(WORKSPACE_QUOTA, { ...stored, status }, { subresource: 'status' });
    const ledger = startLedger(t);
    await ledger.activate();
    t.same(await ledger.createMany('burst', 200), Array(200).fill('admitted'));
    t.same(
      ledger.calls,
      ['GET', 'PUT', 'GET', 'PUT'],
      'one for the first Pod, and one for those that waited',
    );
    t.match(await statusOf(cluster, 'burst'), { note: 'kept', total: { used: { pods: /^200$/ } } });
  });

  await t.test('a cache that lags neither denies nor overruns', async (t) => {
    await createWorkspace(cluster, 'freed', { pods: '1' }, { pods: '1' });
    await createWorkspace(cluster, 'filled', { pods: '1' });
    const ledger = startLedger(t);
    ledger.deaf = true;
    await ledger.activate();
    await take('freed', -1);
    await take('filled', 1);
    await createWorkspace(cluster, 'unseen', { pods: '0' });
    t.equal(await ledger.create('freed'), 'admitted');
    t.match(await ledger.create('filled'), /^403 .* exceeded quota: filled/);
    t.match(await ledger.create('unseen'), /^403 .* exceeded quota: unseen/);
  });

  await t.test('a denied Pod reads only the quotas of its own workspace', async (t) => {
    const ledger = startLedger(t);
    await ledger.activate();
    t.match(await ledger.create('filled'), /^403 .* exceeded quota: filled/);
    t.same(
      ledger.paths.filter((path) => path.includes(WORKSPACE_QUOTA.group)),
      ['/apis/quota.kubesphere.io/v1alpha2/resourcequotas/filled'],
    );
  });

  await t.test('four ledgers share the room of two quotas exactly', async (t) => {
    await createWorkspace(cluster, 'shared', { pods: '30' });
    await createQuota(
      cluster,
      workspaceQuota({ pods: '1k' }, undefined, { name: 'roomy', workspace: 'shared' }),
    );
    const ledgers = [1, 2, 3, 4].map(() => startLedger(t));
    const outcomes = (await Promise.all(ledgers.map((ledger) => ledger.createMany('shared', 25)))).flat();
    t.same(
      outcomes.filter((outcome) => !outcome.startsWith('403')),
      Array(30).fill('admitted'),
    );
    t.same([await usedPods('shared'), await usedPods('roomy')], ['30', '30']);
  });

  await t.test('a conflict on one quota does not charge the other again', async (t) => {
    await createWorkspace(cluster, 'first', { pods: '5' });
    await createQuota(
      cluster,
      workspaceQuota({ pods: '100' }, undefined, { name: 'second', workspace: 'first' }),
    );
    const ledger = startLedger(t);
    let conflicts = 6;
    ledger.onWrite = async (send, name) => {
      if (name === 'second' && conflicts-- > 0) await take('second', 1);
      return send();
    };
    t.equal(await ledger.create('first'), 'admitted');
    t.same([await usedPods('first'), await usedPods('second')], ['1', '7']);
  });

  await t.test('a denial is final, even if room appears before the retry', async (t) => {
    await createWorkspace(cluster, 'final', { pods: '2' });
    const ledger = startLedger(t);
    await ledger.activate();
    ledger.onWrite = async (send) => {
      if (ledger.writes() === 2) await take('final', -1);
      return send();
    };
    t.match(await ledger.createMany('final', 3), ['admitted', 'admitted', /^403 /]);
    t.equal(await usedPods('final'), '1');
  });

  await t.test('a quota that is deleted before the write no longer counts', async (t) => {
    const { metadata } = await createWorkspace(cluster, 'deleted', { pods: '1' });
    const ledger = startLedger(t);
    ledger.onWrite = (send) => cluster.client.delete(WORKSPACE_QUOTA, { metadata }).then(send);
    t.equal(await ledger.create('deleted'), 'admitted');
  });

  await t.test('a write that is lost is charged once', async (t) => {
    await createWorkspace(cluster, 'lost', { pods: '9' });
    const ledger = startLedger(t);
    const reset = () => Promise.reject(new Error('connection reset'));
    ledger.onWrite = (send) => (ledger.writes() === 1 ? reset() : send());
    t.equal(await ledger.create('lost'), 'admitted', 'on the way there');
    t.equal(await usedPods('lost'), '1');
    ledger.onWrite = (send) => (ledger.writes() === 3 ? send().then(reset) : send());
    t.equal(
      await ledger.create('lost'),
      '500 the charge to quota lost was not confirmed, please retry: connection reset',
      'on the way back',
    );
    t.equal(await usedPods('lost'), '2');
  });

  await t.test('a forbidden write is not retried', async (t) => {
    const ledger = startLedger(t);
    ledger.onWrite = () => Promise.reject(new ApiError(403, 'cannot update resourcequotas/status'));
    t.equal(await ledger.create('lost'), '403 cannot update resourcequotas/status');
    t.equal(ledger.writes(), 1);
  });

  await t.test('when writes hang, the queue is bounded and every Pod is answered', async (t) => {
    const ledger = startLedger(t, { answerWithinMs: 200, maxWaiting: 2 });
    await ledger.activate();
    ledger.onWrite = never;
    const late =
      '500 the workspace quota could not be checked in time, please retry: the API server did not answer';
    const turnedAway = '429 2 Pods are already waiting for their quota check, please retry';
    t.same(await ledger.createMany('lost', 3), [late, late, turnedAway]);
    t.equal(await ledger.create('lost'), late, 'their places are free again');
  });
});
