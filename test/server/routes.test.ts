import t from 'tap';
import { ADMIT, admitWithPatch, deny } from '../../src/admission/verdict.js';
import type { Route } from '../../src/server/route.js';
import { TIMEOUTS } from '../../src/server/limits.js';
import { serve } from '../../src/server/serve.js';
import { CONVERSIONS } from '../../src/webhooks/index.js';
import { nestedObjects } from '../support/large-reviews.js';
import { postReview, request } from '../support/network.js';
import { JSON_TYPE, openTls, postHead, reviewBody } from '../support/raw-http.js';
import { startServer } from '../support/server.js';
import { sleep, until } from '../support/wait.js';
import { recordingLog, serveHandler } from './fixtures.js';

t.test('a reply that cannot be encoded is a denial, and the server lives on', async (t) => {
  const { url, ca } = await serveHandler(t, ({ name, object }) => {
    const echo = admitWithPatch([{ op: 'add', path: '/echo', value: object }]);
    return name === 'later' ? Promise.resolve(echo) : echo;
  });
  for (const name of ['now', 'later']) {
    const body = reviewBody({ uid: 'u', name, object: '@' }).replace('"@"', nestedObjects(100_000));
    const { text } = await request(`${url}/hook`, { ca, headers: JSON_TYPE, body });
    t.match(JSON.parse(text).response, { uid: 'u', allowed: false, status: { code: 500 } }, name);
  }
  t.match(await postReview(`${url}/hook`, { object: {} }, { ca }), { allowed: true });
});

t.test('a route is bytes in and bytes out, and its fault is an HTTP 500', async (t) => {
  const { log, lines } = recordingLog();
  const answer: Route['answer'] = ({ body, path }) => {
    if (path === '/bytes/throw') throw new Error('boom');
    if (path === '/bytes/reject') return Promise.reject(new Error('boom'));
    return { code: 202, contentType: 'text/x-upper', body: body.toString().toUpperCase(), result: 'done' };
  };
  const routes = [{ id: 'bytes', paths: ['/bytes/*'], results: ['done'], answer }];
  const { url, ca } = await startServer(t, undefined, { routes, log, rootMessage: 'try /bytes/' });
  const send = (path: string) => request(url + path, { ca, headers: JSON_TYPE, body: 'é{' });
  t.match(await send('/bytes/a?b'), {
    status: 202,
    text: /^É{$/,
    headers: { 'content-type': 'text/x-upper' },
  });
  for (const path of ['/bytes/throw', '/bytes/reject'])
    t.match(await send(path), { status: 500, text: '"reason":"InternalError"' }, path);
  t.equal(lines.filter(({ msg, cause }) => msg === 'could not answer' && cause === 'boom').length, 2);
  t.match(await send('/'), { status: 404, text: '"message":"try /bytes/"' });
});

t.test("the request's signal", async (t) => {
  const signals: AbortSignal[] = [];
  const { url, port, ca } = await serveHandler(t, ({ name, signal }) => {
    signals.push(signal);
    if (name !== 'wait') return ADMIT;
    return new Promise((resolve) => (signal.onabort = () => resolve(deny(504, signal.reason.message))));
  });

  await postReview(`${url}/hook?timeout=100ms`, {}, { ca });
  await sleep(100);
  t.notOk(signals[0].aborted, 'is not aborted by a reply');

  for (const [timeout, seconds] of Object.entries({ '200ms': 0.1, '1s': 0.5 })) {
    const { status } = await postReview(`${url}/hook?timeout=${timeout}`, { name: 'wait' }, { ca });
    t.match(
      status,
      { code: 504, message: `no answer within ${seconds} s` },
      `leaves time to reply in ${timeout}`,
    );
  }

  const { socket } = await openTls(t, port, { ca });
  const body = reviewBody({ name: 'wait' });
  socket.write(postHead('/hook?timeout=nonsense', body.length) + body);
  const signal = await until('the review', () => signals[3]);
  t.notOk(signal.aborted, 'has the default deadline if the timeout is unreadable');
  socket.write('not HTTP\r\n\r\n');
  t.match(await until('the abort', () => signal.reason), { message: /connection .* lost/ });
});

t.test('/convert is served beside the webhooks, with its own log lines and metrics', async (t) => {
  const { log, lines } = recordingLog('debug');
  const { server, url, ca } = await startServer(t, undefined, { log });
  const [{ id, resources }] = CONVERSIONS;
  const [{ group, kind }] = resources;
  const object = { apiVersion: `${group}/v1beta1`, kind, metadata: { name: 'a' }, spec: { note: 'hunter2' } };
  const convert = (version: string) => {
    const review = { request: { uid: 'u', desiredAPIVersion: `${group}/${version}`, objects: [object] } };
    return request(`${url}/convert?timeout=30s`, { ca, headers: JSON_TYPE, body: JSON.stringify(review) });
  };

  t.match(JSON.parse((await convert('v1beta2')).text), {
    kind: 'ConversionReview',
    response: {
      uid: 'u',
      result: { status: 'Success' },
      convertedObjects: [{ apiVersion: `${group}/v1beta2` }],
    },
  });
  t.match(JSON.parse((await convert('v9')).text).response.result, { status: 'Failure' });
  t.match(await request(`${url}/convert`, { ca }), { status: 400, text: /expected a ConversionReview/ });

  t.match(lines, [
    { level: 'debug', msg: 'converted', webhook: id, objects: 1, uid: 'u' },
    { level: 'error', msg: 'could not convert', message: /v9/ },
    { level: 'info', msg: 'not a ConversionReview' },
  ]);
  t.notMatch(JSON.stringify(lines), 'hunter2');
  const metrics = await server.metrics.registry.metrics();
  for (const result of ['converted', 'error', 'failed'])
    t.match(metrics, `ks_admission_reviews_total{webhook="${id}",result="${result}"} 1\n`);
});

t.test('a certificate source', async (t) => {
  const options = { routes: [], port: 0, host: '127.0.0.1' };
  const broken = serve({ ...options, certificates: { run: () => Promise.reject(new Error('no CA')) } });
  await t.rejects(broken.listening, /no CA/, 'that fails is reported');

  const waiting = serve({
    ...options,
    certificates: { run: (_use, signal) => new Promise((resolve) => (signal.onabort = () => resolve())) },
  });
  await t.resolves(waiting.close(600_000), 'that has no certificate yet does not hold up a shutdown');
});

t.test('calls at shutdown get as long as any webhook may take', async (t) => {
  t.ok(TIMEOUTS.drainMs >= TIMEOUTS.requestMs);
});
