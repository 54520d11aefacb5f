import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseManifests } from '../../src/input/manifests/parse-manifests.js';
import { KUBEFED_CONFIG } from '../../src/webhooks/kubefed/resources.js';
import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/quota.js';
import { ROOT } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { serveEveryWebhook } from '../support/every-webhook.js';
import { cli } from '../support/process.js';
import { kubernetes, needs } from '../support/tools.js';

const EXISTING = join(ROOT, 'test/fixtures/review/existing.yaml');
const MANIFESTS = join(ROOT, 'test/fixtures/review/manifests.yaml');
const STATE = 'namespaces,users,ippools,accessors,storageclasses,resourcequotas.quota.kubesphere.io';

const objectsIn = (text: string): any[] => parseManifests(text, 'text').map(({ object }) => object);

t.test("review gives the API server's verdicts", needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t);
  const { client } = cluster;
  await cluster.kubectl(['apply', '--validate=false', '-f', EXISTING]);
  const { status } = objectsIn(readFileSync(EXISTING, 'utf8')).find(({ kind }) => kind === 'ResourceQuota');
  const quota = (await client.get(WORKSPACE_QUOTA, 'w'))!;
  await client.update(WORKSPACE_QUOTA, { ...quota, status }, { subresource: 'status' });
  await serveEveryWebhook(t, cluster);

  const input = await cluster.kubectl(['get', STATE, '-o', 'yaml']);
  const review = async (output: string) =>
    (await cli(['review', '-f', MANIFESTS, '--existing', '-', '-o', output], { input })).stdout;
  const { results } = JSON.parse(await review('json'));
  const documents = readFileSync(MANIFESTS, 'utf8').split('---\n');
  t.equal(results.length, documents.length);

  for (const [index, document] of documents.entries()) {
    const [, comment, verdict] = /^# ((\w+).*)/.exec(document)!;
    const verb = document.includes('generateName') ? 'create' : 'apply';
    const { code, stderr } = await cluster.tryKubectl([verb, '--validate=false', '-f', '-'], document);
    const [, webhook, message] = /admission webhook "(.+?)" denied the request: (.*)/.exec(stderr) ?? [];
    const warnings = [...stderr.matchAll(/^Warning: (.*)/gm)].map(([, text]) => text);
    const ours = results[index];
    t.strictSame(
      [ours.verdict, ours.allowed, ours.webhook, ours.message, ours.warnings],
      [verdict, code === 0, webhook, message, warnings],
      comment,
      { stderr },
    );
  }

  const stored = await client.get<any>(KUBEFED_CONFIG, 'kubefed', 'kube-federation-system');
  const printed = objectsIn(await review('yaml')).findLast(({ kind }) => kind === 'KubeFedConfig');
  t.strictSame(printed.spec, stored.spec, '-o yaml prints the spec that was stored');
});
