import t from 'tap';
import { clueFromCrd, clueFromDeployment } from '../../../src/webhooks/kubefed/version-clues.js';

const metadata = { name: 'a', namespace: 'b' };
const versionOf = (...containers: { name: string; image: string }[]) =>
  clueFromDeployment({ metadata, spec: { template: { spec: { containers } } } })?.version;

t.test('an image tag', async (t) => {
  const digest = `@sha256:${'0'.repeat(64)}`;
  const images = {
    'kubesphere/kubefed:v0.8.1': '0.8',
    'kubefed:0.3.0': '0.3',
    'kubefed:v0.9.1': '0.9',
    'kubefed:v0.9.2-rc1': '0.9.2',
    'registry.example.com:5000/informer/hyperfed:v0.10.0': '0.10',
    [`kubefed:v0.7.0${digest}`]: '0.7',
    [`kubefed${digest}`]: undefined,
    'registry.example.com:5000/kubefed': undefined,
    'kubefed:canary': undefined,
    'kubefed:v0.1.0-rc6': undefined,
    'kubefed:v0.80.0': undefined,
    'example.com/ks-admission:0.4.0': undefined,
  };
  for (const [image, version] of Object.entries(images))
    t.equal(versionOf({ name: 'a', image }), version, image);
});

t.test("a sidecar's tag is never read", async (t) => {
  const sidecar = { name: 'proxy', image: 'proxy:v0.5.0' };
  t.equal(versionOf(sidecar, { name: 'admission-webhook', image: 'renamed:v0.7.0' }), '0.7');
  t.equal(versionOf(sidecar, { name: 'renamed', image: 'kubefed:v0.7.0' }), '0.7');
  t.equal(versionOf(sidecar, { name: 'admission-webhook', image: 'kubefed:canary' }), undefined);
  t.equal(versionOf(), undefined);
});

t.test("the CRD's fields", async (t) => {
  const versionWith = (properties: any, name = 'v1beta1') => {
    const schema = { openAPIV3Schema: { properties: { spec: { properties } } } };
    return clueFromCrd({ metadata, spec: { versions: [{ name, schema }] } })?.version;
  };
  const controllerDuration = { properties: { cacheSyncTimeout: {} } };
  t.equal(versionWith({ controllerDuration, statusController: {} }), '0.10');
  t.equal(versionWith({ controllerDuration: {}, statusController: {} }), '0.8');
  t.equal(versionWith({ controllerDuration: {} }), '0.7');
  t.equal(versionWith(undefined), undefined, 'a CRD that takes anything says nothing');
  t.equal(versionWith({ controllerDuration }, 'v1alpha1'), undefined);
});
