import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { OfflineCluster } from '../../src/webhooks/offline/cluster.js';
import { webhookAt } from '../../src/webhooks/index.js';
import { request } from '../support/network.js';
import { RECORDED_CASES, reviewOf } from '../support/recorded-cases.js';
import { startServer } from '../support/server.js';

const servers = new Map<string, ReturnType<typeof startServer>>();

/** Cases that describe the same cluster share a server. */
function serverFor({ cluster = [], kubefed }: any) {
  const key = JSON.stringify([cluster, kubefed]);
  if (!servers.has(key))
    servers.set(key, startServer(t, new OfflineCluster(cluster, { kubefedVersion: kubefed })));
  return servers.get(key)!;
}

/** The answer in the form of a case's `expect`. */
async function answerTo(recorded: any, path: string) {
  const { url, ca } = await serverFor(recorded);
  const review = reviewOf(recorded);
  const headers = { 'content-type': 'application/json' };
  const reply = await request(url + path, { ca, headers, body: JSON.stringify(review) });
  const { apiVersion, response } = JSON.parse(reply.text);
  if (apiVersion !== review.apiVersion || response.uid !== review.request.uid)
    return { badEnvelope: reply.text };

  const { allowed, status, patch } = response;
  if (!allowed)
    return { allowed, code: Math.max(status.code, 400), message: status.message || status.reason };
  if (!patch) return { allowed };
  const operations = JSON.parse(Buffer.from(patch, 'base64').toString());
  return { allowed, spec: jsonPatch.applyPatch(recorded.object, operations, true, false).newDocument.spec };
}

async function checkCase(t: any, recorded: any, path: string) {
  const answer = await answerTo(recorded, path);
  const { expect, compare, name } = recorded;
  if (compare !== 'decision' || expect.allowed) return t.strictSame(answer, expect, name);
  t.strictSame(
    { allowed: answer.allowed, code: answer.code, explained: Boolean(answer.message) },
    { allowed: false, code: expect.code, explained: true },
    name,
  );
}

t.equal(RECORDED_CASES.length, 317, 'every recorded case is there');

for (const file of new Set(RECORDED_CASES.map(({ file }) => file))) {
  const cases = RECORDED_CASES.filter((recorded) => recorded.file === file);
  t.test(file, async (t) => {
    for (const recorded of cases) await checkCase(t, recorded, recorded.path);
  });
}

t.test("KubeFed 0.3's paths give the same answers", async (t) => {
  for (const recorded of RECORDED_CASES) {
    const webhook = webhookAt(recorded.path)!;
    if (webhook.family === 'kubefed') await checkCase(t, recorded, webhook.legacyPaths[0]);
  }
});
