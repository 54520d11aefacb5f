// `npm run soak [-- MINUTES]`. docs/performance.md describes the method.
import { startCluster } from '../test/support/cluster.js';
import { imageEnvironment } from '../test/support/dockerfile.js';
import { configurationOf, operate, startService, untilEnforced } from '../test/support/replicas.js';
import { startTraffic } from '../test/support/traffic.js';
import { sleep, until } from '../test/support/wait.js';
import { median } from './load.js';
import { memoryCgroup, memoryMiB } from './machine.js';

const FLAGS = ['--settle=2', '--cert-lifetime=60', '--metrics-addr=127.0.0.1:0'];
const ROTATE_EVERY_MS = 20_000;
const SAMPLE_EVERY_MS = 2000;
const MOST_GROWTH = 1.05;

const minutes = Number(process.argv[2] ?? 10);
if (!(minutes > 0 && minutes <= 1440)) {
  console.error('error: expected a number of minutes, up to 1440.');
  process.exit(2);
}

const teardowns: (() => unknown)[] = [];
const scope = { teardown: (action: () => unknown) => teardowns.unshift(action) };
try {
  const cluster = await startCluster(scope);
  const service = await startService(scope, cluster);
  const addReplica = () => {
    // Without a pod's limit, V8 lets the heap swing by 80 MiB, which would hide a leak.
    const cgroup = memoryCgroup(256);
    if (cgroup) scope.teardown(cgroup.remove);
    return service.addReplica(FLAGS, { prefix: cgroup?.prefix, env: imageEnvironment() });
  };
  const replicas = [await addReplica(), await addReplica()];
  await untilEnforced(cluster);
  await until('defaulting', async () => (await configurationOf(cluster, 'mutating')).webhooks);

  const traffic = startTraffic(cluster, () => service.proxy.backends, 10);
  const endsAt = performance.now() + minutes * 60_000;
  const every = async (ms: number, action: () => unknown) => {
    while (performance.now() < endsAt) await Promise.all([action(), sleep(ms)]);
  };
  const samples: number[][] = replicas.map(() => []);
  let rotations = 0;
  await Promise.all([
    every(SAMPLE_EVERY_MS, () => replicas.forEach(({ pid }, index) => samples[index].push(memoryMiB(pid)))),
    every(ROTATE_EVERY_MS, async () => {
      const { code, stderr } = await operate(cluster, 'rotate', ...(++rotations % 3 ? [] : ['--leaked']));
      if (code !== 0) traffic.seen.failures.push(`rotate: ${stderr}`);
    }),
  ]);
  const { writes, handshakes, failures } = await traffic.stop();

  console.log(`${minutes} minutes, ${rotations} rotations, ${writes} writes, ${handshakes} fresh handshakes`);
  console.log(`${failures.length} failed`, ...new Set(failures));
  const growths = samples.map((series, index) => {
    const fifth = (n: number) => median(series.slice((n * series.length) / 5, ((n + 1) * series.length) / 5));
    const fifths = [0, 1, 2, 3, 4].map(fifth);
    console.log(
      `replica ${index + 1}, MiB in each fifth: ${fifths.map((value) => value.toFixed(1)).join(', ')}`,
    );
    // The first two fifths are for the heap and the compiler to warm up.
    return fifths[4] / fifths[2];
  });
  const isFlat = growths.every((growth) => growth <= MOST_GROWTH);
  if (!isFlat) console.log('memory grew');
  process.exitCode = isFlat && !failures.length && writes > 0 && handshakes > 0 ? 0 : 1;
} finally {
  for (const action of teardowns) await action();
}
