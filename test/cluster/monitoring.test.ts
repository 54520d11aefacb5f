import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { tempDir } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { ALERTS, dashboardQueries, writeRules } from '../support/monitoring.js';
import { freePort } from '../support/network.js';
import { start } from '../support/process.js';
import { launchReplica, untilEnforced } from '../support/replicas.js';
import { kubernetes, locate, needs, prometheus } from '../support/tools.js';
import { until } from '../support/wait.js';

t.test('a real Prometheus scrapes a real replica', needs(kubernetes(), prometheus), async (t) => {
  const cluster = await startCluster(t);
  const [target, address] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const replica = await launchReplica(t, cluster, [`--metrics-addr=${target}`]);
  await untilEnforced(cluster);

  const dir = tempDir(t);
  // The labels that the Prometheus Operator gives the ServiceMonitor's targets.
  const labels = { namespace: 'ks-admission', pod: 'replica' };
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [writeRules(dir)],
    scrape_configs: [{ job_name: 'ks-admission', static_configs: [{ targets: [target], labels }] }],
  };
  writeFileSync(join(dir, 'config.json'), JSON.stringify(config));
  start(t, locate(prometheus)!.prometheus, [
    `--config.file=${join(dir, 'config.json')}`,
    `--storage.tsdb.path=${join(dir, 'data')}`,
    `--web.listen-address=${address}`,
  ]);
  async function api(path: string) {
    const { data, error } = (await (await fetch(`http://${address}/api/v1/${path}`)).json()) as any;
    if (error) throw new Error(error);
    return data;
  }
  const query = async (expr: string) => (await api(`query?query=${encodeURIComponent(expr)}`)).result;
  const activeAlerts = async () => (await api('alerts')).alerts.map(({ labels }) => labels.alertname);

  await until(
    'a scrape',
    async () => (await query('ks_admission_family_taken_over{family="users"} == 1'))[0],
  );
  await until('no alert', async () => (await activeAlerts()).length === 0);

  const served = Object.keys(await api('metadata'));
  for (const expr of [...dashboardQueries(), ...ALERTS.map(({ expr }) => expr)]) {
    const names = expr.match(/ks_admission_\w+/g).map((name) => name.replace(/_bucket$/, ''));
    t.same(
      names.filter((name) => !served.includes(name)),
      [],
      `the metrics exist: ${expr}`,
    );
  }
  // A conflicting writer has a series only while it lasts.
  for (const expr of dashboardQueries().filter((each) => !each.includes('conflicting_writer'))) {
    t.ok(await until(expr, async () => (await query(expr))[0]), `a panel has data: ${expr}`);
  }

  await replica.stop('SIGKILL');
  await until('an alert', async () => (await activeAlerts()).length);
  t.same(await activeAlerts(), ['KsAdmissionNoReplica']);
});
