import t from 'tap';
import { startCluster } from '../../support/cluster.js';
import { installOriginals } from '../../support/originals-chart.js';
import { deploy } from '../../support/pods.js';
import { startRefusingProxy } from '../../support/refusing-proxy.js';
import { sampleWrites } from '../../support/steady-writes.js';
import { helm, kubernetes, needs } from '../../support/tools.js';
import { until } from '../../support/wait.js';

t.test('an API server with HTTPS_PROXY', needs(kubernetes('1.23.6'), helm('3.9.0')), async (t) => {
  const proxy = await startRefusingProxy(t);
  const cluster = await startCluster(t, { version: '1.23.6', apiServerEnv: { HTTPS_PROXY: proxy.url } });
  const writes = await sampleWrites(cluster);
  const originals = await installOriginals(t, cluster, '3.9.0');
  const untouched = await originals.entries();
  const pods = await deploy(t, cluster, 'base');

  await t.test('cannot call the originals', async (t) => {
    for (const outcome of await writes.valid())
      t.match(outcome, /failed calling webhook.*Service Unavailable/);
  });

  await t.test('cannot call the Service mode, which mutes nothing and says why', async (t) => {
    await pods.sync();
    const complaint = await until('a complaint', () =>
      pods.logs().find(({ error }) => error?.includes('Service Unavailable')),
    );
    t.match(complaint, { advice: /proxy/i });
    // These take longer than the settle time, after which a takeover would have begun.
    const probes = () => proxy.asked.filter((host) => host.startsWith('ks-admission.')).length;
    const sofar = probes();
    await until('more probes to fail', () => probes() >= sofar + 6);
    t.same(await originals.entries(), untouched);
    t.same(await pods.entries(), []);
  });

  await t.test('is fixed by the loopback mode', async (t) => {
    await pods.apply('loopback');
    await pods.sync();
    await pods.untilRegistered('loopback');
    await until('the mutes', originals.allMuted);
    await t.resolves(writes.untilJudged(), 'valid objects are admitted and invalid ones denied');
  });
});
