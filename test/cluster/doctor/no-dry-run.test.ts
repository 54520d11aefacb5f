import t from 'tap';
import { CONFIGURATION_RESOURCE } from '../../../src/k8s/webhook-configuration.js';
import { KUBEFED_CONFIG } from '../../../src/webhooks/kubefed/resources.js';
import { makeCertificates } from '../../support/certificates.js';
import { startCluster } from '../../support/cluster.js';
import { config, stageOriginals } from '../../support/doctor-stage.js';
import { kubernetes, needs } from '../../support/tools.js';

// Only admissionregistration.k8s.io/v1beta1 takes `sideEffects: Unknown`, and Kubernetes 1.22 removed it.
const version = '1.20.3';

t.test("KubeSphere 3.0's KubeFed, whose webhooks refuse dry runs", needs(kubernetes(version)), async (t) => {
  const cluster = await startCluster(t, { version });
  const { client } = cluster;
  const stage = await stageOriginals(t, cluster);
  await stage.failureOf(config({ scope: 'Galaxy' }), /denied the request/);
  const stored = await client.create(KUBEFED_CONFIG, config(undefined, 'kubefed'));
  for (const resource of Object.values(CONFIGURATION_RESOURCE)) {
    const type = { ...resource, version: 'v1beta1' };
    for (const { metadata, webhooks } of await client.list<any>(type)) {
      if (!metadata.name.endsWith('.kubefed.io')) continue;
      await client.delete(type, { metadata });
      const old = webhooks.map((webhook: any) => ({ ...webhook, sideEffects: 'Unknown' }));
      await client.create(type, { metadata: { name: metadata.name }, webhooks: old } as any);
    }
  }
  await stage.failureOf(config(), /does not support dry run/);

  const healthy = await stage.doctor(['--real-writes']);
  t.has(healthy, { code: 0, findings: { length: 0 }, notVerified: { length: 0 } });
  t.same(await client.get(KUBEFED_CONFIG, 'kubefed', stage.kubefed.namespace), stored, 'nothing was changed');

  await stage.kubefed.start((await makeCertificates([stage.kubefed.host])).keyPair);
  const { code, stdout } = await stage.text();
  t.equal(code, 1);
  t.match(stdout, /is not verified\. .*\n {2}ks-admission doctor .*--real-writes\n$/);
  t.notMatch(stdout, 'No findings');
  t.has(await stage.doctor(['--real-writes']), { code: 1, causes: ['ca-mismatch'], findings: { length: 4 } });
});
