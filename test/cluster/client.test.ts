import t from 'tap';
import { CONFIG_MAP } from '../../src/k8s/resource.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { startCluster } from '../support/cluster.js';
import { kubernetes, needs } from '../support/tools.js';

t.test('the API client', needs(kubernetes()), async (t) => {
  const { client } = await startCluster(t, { crds: [] });
  const configMap = { metadata: { name: 'a', namespace: 'ks-admission' }, data: { n: '1' } };

  const stored = await client.createByName(CONFIG_MAP, configMap);
  await t.rejects(client.createByName(CONFIG_MAP, configMap), { status: 409 }, 'a create never overwrites');

  await client.update(CONFIG_MAP, { ...stored, data: { n: '2' } });
  await t.rejects(client.update(CONFIG_MAP, stored), { status: 409 }, 'an update is a compare-and-swap');
  await t.rejects(client.delete(CONFIG_MAP, stored), { status: 409 }, 'and so is a delete');

  t.equal(await client.delete(CONFIG_MAP, configMap), true);
  t.equal(await client.delete(CONFIG_MAP, configMap), false);
  t.equal(await client.get(CONFIG_MAP, 'a', 'ks-admission'), undefined);
  await t.rejects(client.update(CONFIG_MAP, stored), 'an update never recreates');
  t.same(await client.list(USER), [], 'an absent CRD lists nothing');
  await t.rejects(client.get(CONFIG_MAP, '..', 'ks-admission'), /cannot be the name of an object/);
});
