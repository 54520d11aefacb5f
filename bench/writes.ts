// What users feel: real writes through a real API server.
import { POD } from '../src/k8s/resource.js';
import { USER } from '../src/webhooks/users/directory.js';
import type { Cluster } from '../test/support/cluster.js';
import { request } from '../test/support/network.js';
import { originalConfiguration, originalEntry, webhookNamed } from '../test/support/originals.js';
import { untilEnforced } from '../test/support/replicas.js';
import { sleep, until } from '../test/support/wait.js';
import { median, timesOf } from './load.js';
import { whole } from './report.js';
import { userNamed } from './reviews.js';
import type { Run } from './rows.js';
import { CONFIGURATION_RESOURCE } from '../src/k8s/webhook-configuration.js';

const WRITES_A_ROUND = 40;
const WARM_UP_ROUNDS = 2;
const WRITERS = 32;
const WEBHOOK_IDS = ['user-email', 'workspace-quota'];

// A label on each object picks its webhook. So the three take turns with no restart, and noise hits all alike.
const ARMS = ['none', 'bare', 'ours'] as const;
type Arm = (typeof ARMS)[number];
type Write = (arm: Arm) => Promise<unknown>;

const labelled = (arm: Arm, object: any) => ({
  ...object,
  metadata: { ...object.metadata, labels: { webhook: arm } },
});
const selecting = (arm: Arm) => ({ objectSelector: { matchLabels: { webhook: arm } } });

/** The API server's own counts: of requests by verb and resource, and of calls by webhook. */
async function countsOf({ url, ca, adminToken }: Cluster) {
  const headers = { authorization: `Bearer ${adminToken}` };
  const { text } = await request(`${url}/metrics`, { ca: ca.cert, headers });
  const totals = (metric: string, ...labels: string[]) => {
    const sums = new Map<string, number>();
    for (const [, pairs, value] of text.matchAll(new RegExp(`^${metric}{(.*)} (.*)$`, 'gm'))) {
      const key = labels.map((label) => new RegExp(`\\b${label}="(.*?)"`).exec(pairs)?.[1]).join(' ');
      sums.set(key, (sums.get(key) ?? 0) + Number(value));
    }
    return sums;
  };
  return {
    requests: totals('apiserver_request_total', 'verb', 'resource'),
    calls: totals('apiserver_admission_webhook_admission_duration_seconds_count', 'name'),
  };
}

const growth = (before: Map<string, number>, after: Map<string, number>) =>
  new Map([...after].map(([key, count]) => [key, count - (before.get(key) ?? 0)]));

/** Gives each arm's median time, and the requests that the API server got for each write of one arm. */
async function measure(cluster: Cluster, id: string, rounds: number, write: Write) {
  const times: Record<Arm, number[]> = { none: [], bare: [], ours: [] };
  const round = async (arm: Arm) => {
    const taken = await timesOf(WRITES_A_ROUND, () => write(arm));
    // Work that follows a write must not be charged to the next arm.
    await sleep(20);
    return taken;
  };
  for (let count = 0; count < WARM_UP_ROUNDS; count++) for (const arm of ARMS) await round(arm);
  const before = await countsOf(cluster);
  for (let count = 0; count < rounds; count++) for (const arm of ARMS) times[arm].push(...(await round(arm)));
  await sleep(1000);
  const after = await countsOf(cluster);

  const writes = times.ours.length;
  const calls = growth(before.calls, after.calls);
  for (const name of [webhookNamed(id).shipped.entry, `${id}.bare.invalid`]) {
    if (calls.get(name) !== writes)
      throw new Error(`${name} got ${calls.get(name)} calls for ${writes} writes`);
  }
  const [none, bare, ours] = ARMS.map((arm) => median(times[arm]));
  const requests = [...growth(before.requests, after.requests)];
  return { none, bare, ours, requests: requests.map(([key, count]) => ({ key, each: count / writes })) };
}

async function registerArms({ stage }: Run) {
  const cluster = await stage.cluster();
  const bare = await stage.bare();
  const clientConfig = { url: bare.url, caBundle: stage.caBundle };
  const bareWebhooks = WEBHOOK_IDS.map((id) =>
    originalEntry(id, { name: `${id}.bare.invalid`, clientConfig, ...selecting('bare') }),
  );
  // A takeover keeps an original's selector.
  const configurations = [
    ...WEBHOOK_IDS.map((id) => originalConfiguration(id, [originalEntry(id, selecting('ours'))])),
    { metadata: { name: 'bare' }, webhooks: bareWebhooks },
  ];
  for (const each of configurations) await cluster.client.create(CONFIGURATION_RESOURCE.validating, each);
  const server = await stage.serve();
  await until('the takeover', () =>
    cluster.client.create(USER, labelled('ours', userNamed('any')), { query: { dryRun: 'All' } }),
  );
  return async () => {
    await Promise.all([server.stop(), bare.stop()]);
    for (const each of configurations) await cluster.client.delete(CONFIGURATION_RESOURCE.validating, each);
  };
}

export async function writes(run: Run) {
  const { stage, report, rounds } = run;
  const cluster = await stage.cluster();
  const { client } = cluster;
  const unregister = await registerArms(run);
  const add = (name: string, { none, bare, ours }: Record<Arm, number>, target: string) =>
    report.add(
      `Time added to ${name}`,
      `${(ours - none).toFixed(1)} ms (bare server: ${(bare - none).toFixed(1)} ms; no webhook takes ${none.toFixed(1)} ms)`,
      target,
    );
  let serial = 0;
  const createUser = (arm: Arm) => {
    const user = labelled(arm, userNamed(`new-${serial++}`));
    // Without its finalizer, one call can delete them all.
    return client.create<any>(USER, { ...user, metadata: { ...user.metadata, finalizers: [] } });
  };

  const users = new Map<Arm, any>();
  for (const arm of ARMS) users.set(arm, await createUser(arm));
  const login = async (arm: Arm) => {
    const user = users.get(arm);
    user.metadata.annotations.lastLogin = String(serial++);
    users.set(arm, await client.update(USER, user));
  };
  add('a login', await measure(cluster, 'user-email', rounds, login), 'bare + 1 ms');

  const spec = { containers: [{ name: 'app', image: 'app' }] };
  const createPod = (arm: Arm) =>
    client.create(POD, labelled(arm, { metadata: { name: `pod-${serial++}`, namespace: 'default' }, spec }));
  add(
    'a Pod create with no quota',
    await measure(cluster, 'workspace-quota', rounds, createPod),
    'bare + 1 ms',
  );

  const created = await measure(cluster, 'user-email', rounds, createUser);
  add('a User create with a new e-mail address', created, '4 ms');
  // The threshold leaves out a replica's periodic reads.
  const ours = created.requests.filter(({ key, each }) => !key.endsWith(' users') && each >= 0.2);
  report.add(
    'API calls for each User create, clean-up included',
    ours.map(({ key, each }) => `${each.toFixed(1)} ${key}`).join(', ') || 'none',
    'one before the answer',
  );

  await unregister();
  await client.request('DELETE', `/apis/${USER.group}/${USER.version}/${USER.plural}`, {
    timeoutMs: 120_000,
  });
}

/** Creates the Users `prefix-from` to `prefix-to`, 32 at once. Gives the rate, and the errors of those refused. */
export async function createUsers({ client }: Cluster, prefix: string, from: number, to: number) {
  const errors: string[] = [];
  const startedAt = performance.now();
  let next = from;
  const write = async () => {
    while (next < to)
      await client
        .create(USER, userNamed(`${prefix}-${next++}`))
        .catch((error) => errors.push(error.message));
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
  return { rate: ((to - from - errors.length) * 1000) / (performance.now() - startedAt), errors };
}

export async function importUsers({ stage, report, imported }: Run) {
  const cluster = await stage.cluster();
  await stage.untilUnregistered();
  // The rate with no webhook is steady, so a fifth of the import measures it.
  await createUsers(cluster, 'warm-up', 0, Math.ceil(imported / 50));
  const without = await createUsers(cluster, 'unchecked', 0, Math.ceil(imported / 5));
  if (without.errors.length) throw new Error(`the API server refused a User: ${without.errors[0]}`);
  const server = await stage.serve();
  await untilEnforced(cluster);
  const { rate, errors } = await createUsers(cluster, 'imported', 0, imported);
  report.add(
    `Importing ${whole(imported)} Users, ${WRITERS} at once`,
    `${whole(rate)} a second, ${(rate / without.rate).toFixed(2)} of the ${whole(without.rate)} with no webhook; ` +
      `${whole(errors.length)} refused; peak memory ${server.peakMemory()}`,
    '0.5, none refused',
  );
  if (errors.length) throw new Error(`the import refused a User: ${errors[0]}`);
  await server.stop();
}
