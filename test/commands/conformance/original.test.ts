import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { isAdmissionCase, readRecordedCases } from '../../../src/commands/conformance/cases.js';
import { startDevServer } from '../../../src/index.js';
import { webhookAt } from '../../../src/webhooks/index.js';
import type { Scope } from '../../support/cleanup.js';
import { conformance } from '../../support/in-process.js';

t.setTimeout(300_000);

const KUBESPHERE = 'users,ippools,storage,quota';
const recorded = (await readRecordedCases())
  .filter(isAdmissionCase)
  .filter(({ cluster, kubefed }) => !cluster.length && !kubefed);
const PANIC = Symbol('Go drops the connection');

const refusal = (message: string) => ({
  response: { uid: '', allowed: false, status: { metadata: {}, message, code: 400 } },
});

function replay(path: string, { apiVersion, kind, request }: any) {
  const subject = recorded.find(
    (each) =>
      each.path === path &&
      ['operation', 'object', 'oldObject', 'subResource'].every((field) =>
        isDeepStrictEqual(each[field] ?? null, request[field] ?? null),
      ),
  )!;
  const { crash, allowed, code, message, spec }: any = subject.original ?? subject.expect;
  if (crash) return PANIC;
  const patch = Buffer.from(JSON.stringify([{ op: 'add', path: '/spec', value: spec }])).toString('base64');
  const rest = spec ? { patch, patchType: 'JSONPatch' } : { status: { code, message: message ?? 'denied' } };
  return { apiVersion, kind, response: { uid: request.uid, allowed, ...rest } };
}

/** What the originals were seen to answer. It has no limit on the body. */
function answer(path: string, contentType = '', body: string, isKubeFed: boolean) {
  if (contentType !== 'application/json')
    return refusal(`contentType=${contentType}, expected application/json`);
  let review;
  try {
    review = body ? JSON.parse(body) : {};
  } catch {
    return refusal("couldn't get version/kind; json parse error: unexpected end of JSON input");
  }
  if (typeof review.request?.operation === 'number')
    return refusal('ReadString: expects " or n, but found 7');
  if (!review.request || (isKubeFed && review.request.dryRun === undefined)) return PANIC;
  return replay(path, review);
}

async function startOriginal(scope: Scope, isKubeFed: boolean) {
  const server = createServer(async (call, response) => {
    const path = call.url!.split('?')[0];
    const body = await text(call);
    if (isKubeFed && /^\/readyz\/?$/.test(path)) return response.end('ok');
    const family = webhookAt(path)?.family;
    if (!family || (family === 'kubefed') !== isKubeFed)
      return response.writeHead(404).end('404 page not found\n');
    const reply = answer(path, call.headers['content-type'], body, isKubeFed);
    return reply === PANIC ? call.socket.destroy() : response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.teardown(() => (server.close(), server.closeAllConnections()));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function check(url: string, webhooks: string, expect: string) {
  const flags = [
    `--url=${url}`,
    `--webhooks=${webhooks}`,
    `--expect=${expect}`,
    '--insecure-skip-tls-verify',
  ];
  const { code, stdout } = await conformance(...flags);
  const failedRows = [...stdout.matchAll(/^FAIL protocol: (?:\w+: )?(.*)/gm)].map(([, name]) => name);
  return { code, stdout, failedRows };
}

const KUBEFED_DEPARTURES = [
  'empty body',
  'empty object',
  'review with no request',
  'JSON with a charset',
  'no dryRun',
  'body over 8 MiB',
];

t.test("KubeFed's server passes only as the original", async (t) => {
  const url = await startOriginal(t, true);
  t.match(await check(url, 'kubefed', 'original'), {
    code: 0,
    stdout: /^protocol +16 passed, 0 failed, 0 skipped/,
  });
  const { failedRows } = await check(url, 'kubefed', 'ks-admission');
  t.same(failedRows.sort(), [...KUBEFED_DEPARTURES, 'field of the wrong type'].sort());
});

t.test("KubeSphere's server passes, without the rows that were not recorded", async (t) => {
  const { code, stdout } = await check(await startOriginal(t, false), KUBESPHERE, 'original');
  t.equal(code, 0, stdout);
  t.match(stdout, /^protocol +29 passed, 0 failed, 14 skipped/);
  t.match(stdout, "14 skipped: the original's answer was not recorded");
});

t.test('ks-admission does not pass as the original', async (t) => {
  const server = await startDevServer();
  t.teardown(() => server.close());
  t.same((await check(server.url, 'kubefed', 'original')).failedRows, KUBEFED_DEPARTURES);
});
