import t from 'tap';
import { OfflineCluster } from '../../../src/webhooks/offline.js';
import { accessor, namespace, told, verdictOf, volumeClaim } from '../../support/kubesphere-objects.js';

const refused = (place: string) =>
  `400 The storageClass: fast does not allowed CREATE persistentVolumeClaim c in the ${place} `;
const [BY_NAMESPACE, BY_WORKSPACE] = [refused('namespace: dev'), refused('workspace: w2')];
const DEV = namespace('dev', { 'kubesphere.io/workspace': 'w2', team: 'red' });

const field = (name: string, operator: string, ...values: string[]) => ({ field: name, operator, values });
const fields = (...groups: object[][]) => ({
  fieldSelector: groups.map((fieldExpressions) => ({ fieldExpressions })),
});
const label = (key: string, operator: string, ...values: string[]) => ({
  labelSelector: [{ matchExpressions: [{ key, operator, values }] }],
});
const PROD_ONLY = { namespaceSelector: fields([field('Name', 'In', 'prod')]) };

const review = (objects: any[], write = {}) =>
  told(verdictOf('storage-accessor', new OfflineCluster(objects), { object: volumeClaim('fast'), ...write }));

t.test('the namespace selector', async (t) => {
  const cases: [unknown, string][] = [
    [null, 'admitted'],
    [fields([field('Name', 'In', 'dev')]), 'admitted'],
    [fields([field('Name', 'In', 'prod')]), BY_NAMESPACE],
    [fields([field('Name', 'In')]), BY_NAMESPACE],
    [fields([field('Name', 'NotIn', 'dev')]), BY_NAMESPACE],
    [fields([field('Name', 'Like', 'prod')]), 'admitted'],
    [fields([field('Name', 'In', 'prod')], [field('Status', 'In', 'Active')]), 'admitted'],
    [fields([field('Name', 'In', 'dev'), field('Status', 'In', 'Terminating')]), BY_NAMESPACE],
    [fields([field('Name', 'In', 'prod')], []), 'admitted'],
    [label('tier', 'NotIn', 'free'), 'admitted'],
    [label('constructor', 'In', ''), 'admitted'],
    [label('kubernetes.io/metadata.name', 'In', 'dev'), 'admitted'],
    [{ ...fields([field('Name', 'In', 'dev')]), ...label('team', 'In', 'blue') }, BY_NAMESPACE],
  ];
  for (const [namespaceSelector, expected] of cases) {
    t.equal(
      await review([DEV, accessor('a', { namespaceSelector })]),
      expected,
      JSON.stringify(namespaceSelector),
    );
  }
});

t.test('the workspace selector', async (t) => {
  const under = (workspaceSelector: object, dev = DEV) => review([dev, accessor('a', { workspaceSelector })]);
  t.equal(await under(fields([field('Name', 'In', 'w1')])), BY_WORKSPACE);
  t.equal(await under(fields([field('Name', 'In', 'w1')]), namespace('dev')), 'admitted');
  t.equal(await under(fields([field('Name', 'NotIn', 'w2')])), BY_WORKSPACE, 'with no Workspace object');
  t.equal(await under(fields([field('Status', 'In', 'Gone')])), 'admitted');
  t.equal(await under(label('team', 'In', 'red')), 'admitted', "on the namespace's labels");
  t.equal(await under(label('team', 'In', 'blue')), BY_WORKSPACE);
});

t.test('each Accessor of the class counts, and no other', async (t) => {
  const slow = { storageClassName: 'slow' };
  t.equal(await review([DEV]), 'admitted');
  t.equal(await review([DEV, accessor('a', PROD_ONLY), accessor('z', slow)]), BY_NAMESPACE);
  t.equal(await review([DEV, accessor('a', {}), accessor('z', { ...slow, ...PROD_ONLY })]), 'admitted');
  const first = accessor('a', { workspaceSelector: label('team', 'In') });
  t.equal(await review([DEV, accessor('b', PROD_ONLY), first]), BY_WORKSPACE, 'the first refusal wins');
});

t.test('only the creation of a claim with a class is checked', async (t) => {
  const objects = [DEV, accessor('a', PROD_ONLY), accessor('b', { ...PROD_ONLY, storageClassName: '' })];
  for (const operation of ['UPDATE', 'DELETE']) t.equal(await review(objects, { operation }), 'admitted');
  for (const none of [undefined, null])
    t.equal(await review(objects, { object: volumeClaim(none) }), 'admitted');
  t.equal(await review(objects, { object: volumeClaim('') }), BY_NAMESPACE.replace('fast', ''));
});

t.test('what cannot be read', async (t) => {
  t.equal(await review([accessor('a', PROD_ONLY)]), BY_NAMESPACE, 'offline, every namespace exists');
  t.equal(
    await review([accessor('a', { namespaceSelector: { fieldSelector: 'x' } })]),
    '400 Accessor a cannot be read: spec.namespaceSelector.fieldSelector: expected an array, got a string',
  );
  const live = (objects: any) =>
    told(verdictOf('storage-accessor', { objects }, { object: volumeClaim('fast') }));
  t.equal(await live({ list: () => Promise.reject(new Error('etcd is down')) }), '400 etcd is down');
  t.equal(
    await live({ list: async () => [accessor('a', {})], get: async () => undefined }),
    '400 namespaces "dev" not found',
  );
});
