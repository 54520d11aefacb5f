import { USER } from '../src/webhooks/users/resources.js';
import { PROGRAM } from '../test/support/process.js';
import { until } from '../test/support/wait.js';
import { explain, growth } from './large-inputs.js';
import { compare, median, timesOf, type Effort, type Target } from './load.js';
import { peakMemoryMiB } from './machine.js';
import { whole, type Report } from './report.js';
import { reviewFor, userNamed } from './reviews.js';
import type { Stage } from './stage.js';

const MEMORY_TARGETS: Record<number, string> = { 10_000: '100 MiB', 100_000: '160 MiB' };
const CREATES_A_ROUND = 100;
const WRITERS = 32;

export interface Run extends Effort {
  stage: Stage;
  report: Report;
  others: Target[];
  users: number[];
}

async function help({ stage, report, rounds }: Run) {
  const times = await timesOf(rounds, async () => {
    if ((await stage.node(PROGRAM, '--help').exited) !== 0) throw new Error('--help failed');
  });
  report.add('`--help`', `${(median(times) / 1000).toFixed(2)} s`, '0.15 s');
}

async function kubefed(run: Run) {
  const server = await run.stage.serveKubeFed();
  for (const [name, id] of [
    ['FederatedTypeConfig', 'federated-type-config'],
    ['Defaulting', 'kubefed-config-defaults'],
  ]) {
    run.report.addLoad(name, await compare([run.stage.bare, server, ...run.others], reviewFor(id), run));
  }
  run.report.add('Peak memory, KubeFed only', `${whole(peakMemoryMiB(server.pid))} MiB`, '256 MiB');
  await server.stop();
}

async function start({ stage, report, rounds }: Run) {
  const times = [];
  while (times.length <= rounds) {
    const server = await stage.serve();
    times.push(server.readySeconds);
    await server.stop();
  }
  // The first start makes the CA.
  report.add('Start to ready, with an existing CA', `${median(times.slice(1)).toFixed(2)} s`, '0.7 s');
}

async function create({ stage, report, rounds }: Run) {
  const { client } = await stage.cluster();
  const isChecked = () =>
    client.create(USER, userNamed('invalid', 'no address'), { query: { dryRun: 'All' } }).then(
      () => false,
      (error) => (/invalid email address/.test(error.message) ? true : Promise.reject(error)),
    );
  const created: ReturnType<typeof userNamed>[] = [];
  const createMany = () =>
    timesOf(CREATES_A_ROUND, async () =>
      created.push(await client.create(USER, userNamed(`new-${created.length}`))),
    );
  const [without, withUs]: number[][] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const server = await stage.serve();
    await until('the webhook to be called', isChecked);
    await createMany();
    withUs.push(...(await createMany()));
    await server.stop();
    await until('the webhook to be gone', async () => !(await isChecked()));
    without.push(...(await createMany()));
  }
  const [before, after] = [median(without), median(withUs)];
  report.add(
    'Time added to a User create, claim included',
    `${(after - before).toFixed(1)} ms (${before.toFixed(1)} to ${after.toFixed(1)})`,
    '5 ms',
  );
  for (const user of created) {
    await client.delete(
      USER,
      await client.update(USER, { ...user, metadata: { ...user.metadata, finalizers: [] } }),
    );
  }
}

async function email(run: Run) {
  const { stage, report } = run;
  const { client } = await stage.cluster();
  let stored = 0;
  for (const count of run.users) {
    console.error(`  ${whole(count)} users`);
    await until('the webhook to be gone', () =>
      client.create(USER, userNamed('any'), { query: { dryRun: 'All' } }),
    );
    const write = async () => {
      while (stored < count) await client.create(USER, userNamed(`user-${stored++}`));
    };
    await Promise.all(Array.from({ length: WRITERS }, write));
    const server = await stage.serve();
    report.addLoad(
      `E-mail, ${whole(count)} users`,
      await compare([stage.bare, server, ...run.others], reviewFor('user-email'), run),
    );
    report.add(
      `Peak memory under load, ${whole(count)} users`,
      `${whole(peakMemoryMiB(server.pid))} MiB`,
      MEMORY_TARGETS[count],
    );
    await server.stop();
  }
}

/** In the order in which they run: `email` fills the cluster, so it comes last. */
export const ROWS = { help, kubefed, growth, explain, start, create, email };
