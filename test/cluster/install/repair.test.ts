import t from 'tap';
import { freePort } from '../../support/network.js';
import { until } from '../../support/wait.js';
import { NAME, setUp, TOOLS } from './stage.js';

t.test('install repairs an install that has stopped working', TOOLS, async (t) => {
  const { cluster, node, writes, quick, command, install, status, ...stage } = await setUp(t);
  const image = 'mirror.example.com/node:24';
  const flags = [...quick, `--secure-port=${await freePort()}`];
  t.match(await install(`--node-image=${image}`, ...flags), { code: 0 });

  await t.test(
    'a broken pod network ends in the loopback mode, and the old pods stay until then',
    async (t) => {
      node.podNetworkWorks = false;
      await stage.labelNode();
      await cluster.kubectl(['-n', NAME, 'delete', 'pods', '--all']);
      await until('the probe to fail', async () => (await status()).probe.outcome === 'failed');
      await until('ready pods', async () => (await node.pods()).some((pod) => pod.status.conditions));
      t.match(await install(), {
        code: 0,
        stdout: /trying +the loopback mode.*took over.*the old pods are gone/s,
      });
      t.same(await writes.valid(), ['admitted', 'admitted']);
    },
  );

  await t.test('with no ready pod, the mirror and the flags are kept', async (t) => {
    node.missingImages.push(image);
    await cluster.kubectl(['-n', NAME, 'delete', 'pods', '--all']);
    t.match(await command('install', '--dry-run'), {
      stdout: /image +mirror.example.com.*serve flags +--settle=1/s,
    });
  });
});
