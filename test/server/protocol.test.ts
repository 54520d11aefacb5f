import { METHODS } from 'node:http';
import t from 'tap';
import { admitWithPatch, admitWithWarning, deny } from '../../src/admission/verdict.js';
import { MAX_BODY_BYTES } from '../../src/server/limits.js';
import { pathsOf, WEBHOOKS } from '../../src/webhooks/index.js';
import { postReview, request } from '../support/network.js';
import { JSON_TYPE, openTls, postHead, reviewBody } from '../support/raw-http.js';
import { startServer } from '../support/server.js';
import { recordingLog, serveHandler } from './fixtures.js';

const wrongType = (type: string) =>
  `{"response":{"uid":"","allowed":false,"status":{"metadata":{},"message":"contentType=${type}, expected application/json","code":400}}}`;

t.test("a bare curl gets the originals' reply on every path", async (t) => {
  const { url, ca } = await startServer(t);
  for (const path of WEBHOOKS.flatMap(pathsOf)) {
    const { status, text } = await request(url + path, { ca });
    t.same({ status, text }, { status: 200, text: wrongType('') }, path);
  }
});

t.test('content types and methods', async (t) => {
  const { url, ca } = await serveHandler(t);
  const body = reviewBody({ uid: 'u' });
  const send = (type: string, method = 'POST') =>
    request(`${url}/hook?timeout=10s`, {
      ca,
      method,
      body,
      headers: { 'content-type': type, 'content-length': body.length },
    });

  for (const type of ['text/plain', 'application/jsonl', 'application/x-www-form-urlencoded', ';;', 'json']) {
    t.equal((await send(type)).text, wrongType(type), type);
  }
  for (const type of ['application/json', 'application/json; charset=utf-8', 'Application/JSON ;x']) {
    t.match(JSON.parse((await send(type)).text), { response: { uid: 'u', allowed: true } }, type);
  }
  for (const method of METHODS.filter((name) => !['CONNECT', 'HEAD'].includes(name))) {
    t.equal((await send('text/plain', method)).text, wrongType('text/plain'), method);
    t.match((await send('application/json', method)).text, '"allowed":true', method);
  }
  t.match(await send('text/plain', 'HEAD'), { status: 200, text: /^$/ });
});

t.test('bodies that cannot be judged are denied with 400 and the cause', async (t) => {
  const { url, ca } = await serveHandler(t);
  const cases: [string, RegExp][] = [
    ['', /^the body is empty/],
    ['{"request":', /^the body is not JSON: /],
    ['null', /must be an AdmissionReview object, got null/],
    ['[]', /must be an AdmissionReview object, got an array/],
    ['{}', /has no "request"/],
    ['{"request":null}', /has no "request"/],
    ['{"request":7}', /^request: expected an object, got a number$/],
    ['{"request":{"dryRun":"yes"}}', /^request.dryRun: expected a boolean, got a string$/],
    ['{"request":{"kind":{"kind":[]}}}', /^request.kind.kind: expected a string, got an array$/],
    ['{"apiVersion":"v2","request":{}}', /^apiVersion: expected admission.k8s.io\/v1 or/],
    ['{"kind":"Pod","request":{}}', /^kind: expected AdmissionReview/],
    ['{"apiVersion":"v1","kind":"Pod","metadata":{}}', /^apiVersion: .* bare object: .*review -f FILE/],
    [reviewBody({ uid: 'u'.repeat(2000) }), /^request.uid: expected at most 1024 characters$/],
  ];
  for (const [body, message] of cases) {
    const { status, text } = await request(`${url}/hook`, { ca, headers: JSON_TYPE, body });
    t.equal(status, 200);
    t.match(
      JSON.parse(text).response,
      { uid: /^$/, allowed: false, status: { code: 400, message } },
      `${message}`,
    );
  }
});

t.test('the envelope is echoed, and the request reaches the handler as sent', async (t) => {
  const seen: any[] = [];
  const patch = [{ op: 'add' as const, path: '/spec', value: 'é' }];
  const { url, ca } = await serveHandler(t, (request) => (seen.push(request), admitWithPatch(patch)));
  for (const apiVersion of ['admission.k8s.io/v1', 'admission.k8s.io/v1beta1']) {
    const object = '{"__proto__":{"polluted":1},"constructor":{"prototype":1}}';
    const body = `{"apiVersion":"${apiVersion}","new":1,"request":{"uid":"u","name":null,"new":1,"object":${object}}}`;
    const reply = await request(`${url}/hook`, { ca, headers: JSON_TYPE, body });
    const { response, ...envelope } = JSON.parse(reply.text);
    t.same(envelope, { kind: 'AdmissionReview', apiVersion });
    t.match(response, { uid: 'u', allowed: true, patchType: 'JSONPatch' });
    t.same(JSON.parse(Buffer.from(response.patch, 'base64').toString()), patch);
    t.hasStrict(seen.at(-1), { dryRun: false, name: '', operation: '' });
    t.equal(JSON.stringify(seen.at(-1).object), object);
  }
  t.notOk('polluted' in {});
});

t.test('a fault in a handler or an observer is a denial and a log line', async (t) => {
  const { log, lines } = recordingLog();
  const fail = () => {
    throw new Error('boom');
  };
  const { url, ca } = await serveHandler(
    t,
    ({ name }) => (name === 'later' ? Promise.resolve().then(fail) : fail()),
    { log, onReview: fail },
  );
  for (const name of ['now', 'later']) {
    const response = await postReview(`${url}/hook`, { uid: 'u', name }, { ca });
    t.match(response, { uid: 'u', allowed: false, status: { code: 500, message: /boom$/ } });
    t.match(lines.splice(0), [
      { level: 'error', msg: 'could not judge', name, code: 500 },
      { msg: 'onReview failed' },
    ]);
  }
});

t.test('logs name the review, cap the text and leave the object out', async (t) => {
  const long = 'x'.repeat(100_000);
  const judge = ({ name }: { name: string }) => (name === 'good' ? admitWithWarning('hm') : deny(403, long));
  const review = { uid: 'u', kind: { kind: 'User' }, object: { password: 'hunter2' } };
  for (const [level, expected] of Object.entries({ info: ['denied'], debug: ['denied', 'admitted'] })) {
    const { log, lines } = recordingLog(level);
    const { url, ca } = await serveHandler(t, judge, { log });
    const denial = await postReview(`${url}/hook`, { ...review, name: long }, { ca });
    await postReview(`${url}/hook`, { ...review, name: 'good' }, { ca });
    t.equal(denial.status.message.length, 16_384);
    t.same(
      lines.map((line) => line.msg),
      expected,
    );
    t.match(lines[0], {
      webhook: 'hook',
      kind: 'User',
      uid: 'u',
      code: 403,
      name: /^x{250}\.{3}$/,
      message: /^x{1021}\.{3}$/,
    });
    t.notMatch(JSON.stringify(lines), 'hunter2');
  }
});

t.test('health checks and other paths', async (t) => {
  const state: { reason?: string } = { reason: 'the cache has not synced' };
  const { log, lines } = recordingLog();
  const { url, ca } = await serveHandler(t, undefined, { log, unreadyReason: () => state.reason });
  const get = (path: string) => request(url, { ca, path });
  t.hasStrict(await get('/healthz'), { status: 200, text: 'ok' });
  for (const path of ['/readyz', '/readyz/'])
    t.hasStrict(await get(path), { status: 503, text: state.reason });
  state.reason = undefined;
  for (const path of ['/readyz', '/readyz/', '/readyz?%zz'])
    t.hasStrict(await get(path), { status: 200, text: 'ok' });
  for (const path of ['/', '/hook/', '/HOOK', '/__proto__', `/${'a'.repeat(8000)}`])
    t.equal((await get(path)).status, 404);
  t.equal((await request(`${url}/no`, { ca, headers: { 'content-type': ';' }, body: '{' })).status, 404);
  for (const path of ['/%zz', '/hook%', '/%c0%80'])
    t.match(await get(path), { status: 400, text: /percent-escape/ });
  t.same(
    lines.map((line) => line.code),
    [404, 400],
    'each cause is logged once',
  );
});

t.test('the limit on a body', async (t) => {
  const { url, port, ca } = await serveHandler(t);
  const post = (size: number, headers = {}) =>
    request(`${url}/hook`, { ca, headers: { ...JSON_TYPE, ...headers }, body: reviewBody({}).padEnd(size) });
  const chunked = { 'transfer-encoding': 'chunked' };
  for (const headers of [{}, chunked]) {
    t.match(await post(MAX_BODY_BYTES, headers), { status: 200, text: '"allowed":true' });
    t.match(await post(MAX_BODY_BYTES + 1, headers), { status: 413, text: /limit of 8 MiB/ });
  }

  const peer = await openTls(t, port, { ca });
  const size = 3 * MAX_BODY_BYTES;
  peer.socket.write(postHead('/hook', size));
  await peer.hears(/^HTTP\/1.1 413 .*limit of 8 MiB/s);
  peer.socket.write(Buffer.alloc(size));
  peer.socket.write(postHead('/hook', 2) + '{}');
  t.ok(await peer.hears(/HTTP\/1.1 200 /), 'it is refused before it is sent, and the connection outlives it');
});
