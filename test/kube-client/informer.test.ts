// Against a scripted server, for orders of events that a real one cannot be held to. The faults of a real one are
// in test/cluster/users/faults.test.ts.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import t from 'tap';
import type { KubeObject } from '../../src/k8s/resource.js';
import { KubeClient } from '../../src/kube-client/client.js';
import { MapStore } from '../../src/kube-client/store.js';
import { Informer } from '../../src/kube-client/informer.js';
import { Transport } from '../../src/kube-client/transport.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { silentLog } from '../support/server.js';
import { sleep, until } from '../support/wait.js';

const object = (name: string, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });

function callFor(url: string, response: ServerResponse) {
  return {
    query: Object.fromEntries(new URL(url, 'http://127.0.0.1').searchParams),
    page: (names: string[], metadata: object = {}) =>
      response.end(
        JSON.stringify({
          items: names.map((name) => object(name)),
          metadata: { resourceVersion: '5', ...metadata },
        }),
      ),
    event: (type: string, object: object) => response.write(`${JSON.stringify({ type, object })}\n`),
    refuse: (status: number) => response.writeHead(status).end(`refused with ${status}`),
    end: () => response.end(),
  };
}

async function setUp(t: any) {
  const calls: ReturnType<typeof callFor>[] = [];
  // The consistent reads that follow each full watch.
  const reads: typeof calls = [];
  const server = createServer((request, response) => {
    const call = callFor(request.url!, response);
    (call.query.fieldSelector ? reads : calls).push(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = new KubeConfig();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  config.loadFromClusterAndUser({ name: 'test', server: url, skipTLSVerify: true }, { name: 'test' });
  const store = new MapStore(({ metadata }: KubeObject) => metadata.name);
  const informer = new Informer(new KubeClient(new Transport(config)), { type: USER, store, log: silentLog });
  informer.start();
  t.teardown(() => {
    informer.stop();
    server.close().closeAllConnections();
  });
  return {
    informer,
    store,
    next: async () => (await until('a call', () => calls.shift()))!,
    nextRead: async () => (await until('a read', () => reads.shift()))!,
  };
}

t.test('a list counts only once it is whole', async (t) => {
  const { informer, store, next } = await setUp(t);
  (await next()).page(['a'], { continue: 'more' });
  const second = await next();
  t.equal(second.query.continue, 'more');
  second.refuse(404);
  (await next()).refuse(403);
  const again = await next();
  t.match(informer, { synced: false, crdMissing: false, unsyncedReason: /has not synced: refused with 403/ });
  t.equal(informer.ageMs, Infinity);
  again.page(['b']);
  await next();
  t.same([store.values(), informer.unsyncedReason, informer.failure], [['b'], undefined, undefined]);
});

t.test('a watch resumes from its last event, even after 429, and lists again after 410', async (t) => {
  const { informer, store, next } = await setUp(t);
  (await next()).page(['a']);
  const first = await next();
  t.match(first.query, { watch: 'true', resourceVersion: '5' });
  first.event('ADDED', object('b', '6'));
  first.event('DELETED', object('a', '7'));
  first.event('BOOKMARK', object('', '9'));
  first.end();
  (await next()).refuse(429);
  const resumed = await next();
  t.same([store.values(), resumed.query.resourceVersion, informer.failure], [['b'], '9', 'refused with 429']);
  resumed.event('ERROR', { code: 410 });
  const list = await next();
  t.same([store.values(), list.query.watch], [['b'], undefined], 'the old copy serves meanwhile');
  list.page(['c']);
  await next();
  t.same(store.values(), ['c']);
});

t.test('only a watch that lasts its term makes the copy younger', async (t) => {
  const { informer, next, nextRead } = await setUp(t);
  const currentAsOf = () => performance.now() - informer.ageMs;
  (await next()).page([]);
  const first = await next();
  const listedAt = currentAsOf();
  await sleep(Number(first.query.timeoutSeconds) * 1000 + 10);
  first.end();
  const second = await next();
  t.ok(currentAsOf() < listedAt + 900, 'and only once a consistent read has followed it');
  (await nextRead()).page([]);
  await until('the read to count', () => currentAsOf() > listedAt + 900);
  const provenAt = currentAsOf();
  t.ok(provenAt > listedAt + 900);
  second.end();
  await next();
  t.ok(currentAsOf() < provenAt + 900);
});

t.test('a watch that is queued for longer than its term is not dead', async (t) => {
  const { informer, next } = await setUp(t);
  (await next()).page([]);
  const queued = await next();
  // Its term is 1 s, and a watch that has begun is given 5 s more.
  await sleep(6500);
  queued.event('ADDED', object('late', '6'));
  queued.end();
  t.match((await next()).query, { watch: 'true', resourceVersion: '6' });
  t.equal(informer.failure, undefined);
});

t.test('refresh waits for a list that began after it', async (t) => {
  const { informer, store, next } = await setUp(t);
  const earlier = await next();
  const refreshed = informer.refresh(60_000).then((done) => [done, store.values()]);
  earlier.page(['old']);
  (await next()).page(['new']);
  t.same(await refreshed, [true, ['new']]);
  t.equal((await next()).query.watch, 'true');
  t.equal(await informer.refresh(1), false, 'or gives up');
  t.equal((await next()).query.watch, undefined, 'and it ends a watch to list');
});

t.test('an absent resource counts as synced, and is looked for again', async (t) => {
  const { informer, store, next } = await setUp(t);
  (await next()).page(['a']);
  (await next()).refuse(404);
  (await next()).refuse(404);
  const poll = await next();
  t.same([informer.crdMissing, informer.synced, informer.failure, store.size], [true, true, undefined, 0]);
  poll.page(['b']);
  await next();
  t.same([informer.crdMissing, store.values()], [false, ['b']]);
});
