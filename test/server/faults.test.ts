// The built server under abuse. One process takes all of it, so that what one fault leaves behind counts too.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { connect } from 'node:net';
import { createSecureContext } from 'node:tls';
import t, { type Test } from 'tap';
import { MAX_JSON_VALUES } from '../../src/admission/body.js';
import { MAX_BODY_BYTES, MAX_CONNECTIONS, MIB } from '../../src/server/limits.js';
import { WEBHOOKS } from '../../src/webhooks/table.js';
import { tempDir } from '../support/cleanup.js';
import { request } from '../support/network.js';
import { startCli } from '../support/process.js';
import { JSON_TYPE, openTls, postHead, reviewBody } from '../support/raw-http.js';
import { until } from '../support/wait.js';

const KUBEFED_LIMIT_MIB = 256;

const cwd = tempDir(t);
const server = startCli(t, ['dev', '--secure-port=0'], { cwd });
const url = await until('the server', () => /https:[^,]+/.exec(server.stdout)?.[0]);
const port = Number(new URL(url).port);
const secureContext = createSecureContext({ ca: readFileSync(`${cwd}/certs/ca.crt`) });
const apiServer = new Agent({ keepAlive: true, secureContext });
t.teardown(() => apiServer.destroy());

/** A review whose object is this JSON text. */
function call(id: string, object: string) {
  const { path, resource: type } = WEBHOOKS.find((webhook) => webhook.id === id)!;
  const resource = { group: type.group, version: type.version, resource: type.plural };
  const body = reviewBody({ uid: 'u', operation: 'CREATE', resource, object: '@' }).replace(
    '"@"',
    () => object,
  );
  return { path, body: Buffer.from(body) };
}
const send = ({ path, body }: ReturnType<typeof call>, agent = new Agent({ secureContext })) =>
  request(url + path, { agent, headers: JSON_TYPE, body });
const user = (email: string, more = '') =>
  call('user-email', `{"spec":{"email":${JSON.stringify(email)}}${more}}`);
const list = (count: number, item: (index: number) => string) =>
  `[${Array.from({ length: count }, (_, index) => item(index))}]`;
const gates = (items: string) => `{"spec":{"featureGates":${items}}}`;
const small = user('dana@example.com');

/** Runs a fault, and checks that the server still serves others and would not have been killed for its memory. */
function fault(name: string, body: (t: Test) => Promise<void>) {
  t.test(name, { skip: process.platform !== 'linux' && 'peak memory is read from /proc' }, async (t) => {
    await body(t);
    t.match((await send(small)).text, '"allowed":true', 'a new caller is served');
    const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))![1]) / 1024;
    t.ok(peak < KUBEFED_LIMIT_MIB, `peak memory ${peak.toFixed(0)} MiB`);
  });
}

async function verdictOf(t: Test, review: ReturnType<typeof call>) {
  const { status, text } = await send(review);
  const { response } = JSON.parse(text);
  t.ok(response.allowed || text.length < 100_000, `HTTP ${status}: a denial is short`);
  return response;
}

async function inBatches<T>(count: number, open: () => Promise<T>) {
  const opened: T[] = [];
  while (opened.length < count) opened.push(...(await Promise.all(Array.from({ length: 50 }, open))));
  return opened;
}

fault('thousands of idle connections', async (t) => {
  const peers = await inBatches(2000, () => openTls(t, port, { secureContext }));
  await peers[peers.length - MAX_CONNECTIONS - 100].closed;
  t.match(peers[0].received, /^HTTP\/1.1 429 .*too many connections/s);
  t.equal(peers.at(-1)!.received, '');
});

fault('half-open connections', async (t) => {
  const sockets = await inBatches(2000, async () => {
    const socket = connect(port, '127.0.0.1').on('error', () => undefined);
    t.teardown(() => socket.destroy());
    await once(socket, 'connect');
    socket.resume().write('\x16\x03\x01');
    return socket;
  });
  t.ok(await until('the oldest to be closed', () => sockets[0].destroyed));
});

fault('slow senders', async (t) => {
  const part = Buffer.alloc(100_000);
  await inBatches(400, async () => {
    const { socket } = await openTls(t, port, { secureContext });
    socket.write(postHead(small.path, MAX_BODY_BYTES));
    socket.write(part);
  });
  for (let round = 0; round < 5; round++) t.match((await send(small, apiServer)).text, '"allowed":true');
});

fault('a body at and past the limit', async (t) => {
  const padded = (size: number) =>
    user('a@b', `,"pad":"${'x'.repeat(size - user('a@b', ',"pad":""').body.length)}"`);
  t.match(await verdictOf(t, padded(MAX_BODY_BYTES)), { allowed: true });
  for (const size of [MAX_BODY_BYTES + 1, 10 * MAX_BODY_BYTES])
    t.match(await send(padded(size)), { status: 413, text: '8 MiB' });
});

fault('many large bodies at once', async (t) => {
  // One character outside Latin-1 doubles the size of the text in memory.
  const large = user('a@b', `,"pad":"€${'x'.repeat(7.9 * MIB)}"`);
  let done = false;
  const flood = Promise.all(Array.from({ length: 60 }, () => send(large))).finally(() => (done = true));
  const meanwhile = new Set();
  while (!done) meanwhile.add((await send(small, apiServer)).status);
  t.same([...meanwhile], [200], 'small reviews go on');
  const outcomes = new Set((await flood).map(({ status, headers }) => `${status} ${headers['retry-after']}`));
  t.same([...outcomes].sort(), ['200 undefined', '429 1']);
});

fault('JSON nested 100,000 deep', async (t) => {
  for (const deep of ['['.repeat(1e5) + ']'.repeat(1e5), `${'{"a":'.repeat(1e5)}1${'}'.repeat(1e5)}`]) {
    for (const { id } of WEBHOOKS) {
      const { status } = await verdictOf(t, call(id, `{"spec":{"x":${deep}}}`));
      t.ok(status.code < 500, `${id}: ${status.code}`);
    }
  }
});

fault('millions of tiny values', async (t) => {
  for (const values of [list(2_700_000, () => '{}'), list(4_000_000, () => '0'), '['.repeat(8_000_000)]) {
    t.match(await verdictOf(t, call('kubefed-config', values)), {
      status: { code: 400, message: /510000 JSON values/ },
    });
  }
});

fault('as many values as are allowed', async (t) => {
  const most = MAX_JSON_VALUES - 100;
  const lists = [
    list(most, () => '0'),
    list(most, () => 'null'),
    list(most / 4, () => '{}'),
    list(most / 4, (index) => `{"k${index}":0.5}`),
    list(most / 6, (index) => `{"a${index % 1000}":0.5,"b${index}":0.5,"c":1.5}`),
    list(most / 4, () => '{"34":0}'),
  ];
  for (const items of lists) {
    t.match(await verdictOf(t, call('kubefed-config', gates(items))), { allowed: false });
    await verdictOf(t, call('kubefed-config-defaults', gates(items)));
  }
});

fault('more gates than are defaulted', async (t) => {
  for (const items of [list(150_001, () => 'null'), list(1001, () => '{"x":1}')]) {
    const response = await verdictOf(t, call('kubefed-config-defaults', gates(items)));
    t.match(response, { status: { code: 400, message: /limit of 150000 gates, of which 1000/ } });
  }
});

fault('a patch too large to store', async (t) => {
  const review = call(
    'kubefed-config-defaults',
    gates(list(100_000, (index) => `{"name":"€${'x'.repeat(60)}${index}"}`)),
  );
  t.match(await verdictOf(t, review), { status: { code: 413, message: /patch .* 6 MiB/ } });
});

fault('callers that never read their large replies', async (t) => {
  const { path, body } = call('kubefed-config-defaults', gates(list(140_000, () => 'null')));
  const patched = () => server.stdout.match(/ patched /g)?.length ?? 0;
  for (let count = 0; count < 20; count++) {
    const [peer, before] = [await openTls(t, port, { secureContext }), patched()];
    peer.socket.pause().write(postHead(path, body.length) + body);
    await until('the review', () => patched() > before);
  }
});

fault('a megabyte of address, or of nested comment', async (t) => {
  t.match(await verdictOf(t, user('a'.repeat(MIB))), { allowed: false, status: { code: 400 } });
  t.match(await verdictOf(t, user(`${'a'.repeat(MIB)}@b`)), { uid: 'u' });
  t.match(await verdictOf(t, user(`a@b ${'('.repeat(MIB)}${')'.repeat(MIB)}`)), { uid: 'u' });
  t.match(await verdictOf(t, user(`a@b ${'('.repeat(MIB)}`)), { allowed: false, status: { code: 400 } });
});

fault('100,000 feature gates', async (t) => {
  const object = gates(list(100_000, (index) => `{"name":"Gate${index}","configuration":"Maybe"}`));
  for (let round = 0; round < 3; round++) {
    t.match(await verdictOf(t, call('kubefed-config', object)), { status: { code: 403, message: 'Gate0' } });
    t.match(await verdictOf(t, call('kubefed-config-defaults', object)), { allowed: true });
  }
});
