import type { AddressInfo } from 'node:net';
import t from 'tap';
import { createMetrics, serveMetrics } from '../../src/server/metrics.js';
import { REFUSALS } from '../../src/server/refusals.js';

t.test('series exist from the start, and follow their sources', async (t) => {
  const state: { probe?: boolean } = {};
  const sources = {
    caches: () => [{ name: 'users', ageMs: state.probe === undefined ? Infinity : 1500 }],
    certificateExpiry: () => new Date(7000),
    probeSucceeded: () => state.probe,
    families: () => [{ name: 'users', takenOver: state.probe === undefined }],
    conflicts: () => (state.probe === undefined ? [{ manager: 'argo"cd\n', configuration: 'users' }] : []),
  };
  const route = { id: 'hook', results: ['admitted', 'denied', 'error'] };
  const metrics = createMetrics(sources, [route]);
  const server = await serveMetrics(metrics.registry, 0, '127.0.0.1');
  t.teardown(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const scrape = async () => {
    const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
    return Object.fromEntries(lines.map((line) => line.replace(/^ks_admission_/, '').split(' ')));
  };

  const before = await scrape();
  t.hasStrict(before, {
    'reviews_total{webhook="hook",result="error"}': '0',
    'review_duration_seconds_count{webhook="hook"}': '0',
    'refusals_total{reason="TooManyRequests"}': '0',
    'cache_age_seconds{cache="users"}': '+Inf',
    certificate_expiry_timestamp_seconds: '7',
    'family_taken_over{family="users"}': '1',
    'conflicting_writer{manager="argo\\"cd\\n",configuration="users"}': '1',
  });
  t.notOk(
    'probe_success' in before || 'ca_expiry_timestamp_seconds' in before,
    'what is unknown is left out',
  );

  state.probe = false;
  for (const result of ['admitted', 'admitted', 'denied', 'error']) metrics.countAnswer(route, result, 0.25);
  metrics.countRefusal(REFUSALS.tooManyBytes);
  metrics.countRepair('mute');
  t.hasStrict(await scrape(), {
    'reviews_total{webhook="hook",result="admitted"}': '2',
    'reviews_total{webhook="hook",result="denied"}': '1',
    'reviews_total{webhook="hook",result="error"}': '1',
    'review_duration_seconds_sum{webhook="hook"}': '1',
    'review_duration_seconds_count{webhook="hook"}': '4',
    'review_duration_seconds_bucket{le="0.1",webhook="hook"}': '0',
    'review_duration_seconds_bucket{le="0.25",webhook="hook"}': '4',
    'review_duration_seconds_bucket{le="+Inf",webhook="hook"}': '4',
    'refusals_total{reason="TooManyRequests"}': '1',
    'repairs_total{kind="mute"}': '1',
    'cache_age_seconds{cache="users"}': '1.5',
    probe_success: '0',
    'family_taken_over{family="users"}': '0',
  });
  t.notMatch(
    Object.keys(await scrape()).join(),
    'conflicting_writer{',
    'a conflict that has ended is dropped',
  );
  t.equal((await fetch(url)).status, 404);
});

t.test('each answer is counted once, however many come between two scrapes', async (t) => {
  const route = { id: 'hook', results: ['admitted'] };
  const { countAnswer, registry } = createMetrics({}, [route]);
  let total = 0;
  for (const count of [1, 255, 256, 257, 0, 1000]) {
    for (let i = 0; i < count; i++) countAnswer(route, 'admitted', 0.25);
    total += count;
    const text = await registry.metrics();
    t.match(text, `ks_admission_reviews_total{webhook="hook",result="admitted"} ${total}\n`);
    t.match(text, `ks_admission_review_duration_seconds_count{webhook="hook"} ${total}\n`);
  }
});
