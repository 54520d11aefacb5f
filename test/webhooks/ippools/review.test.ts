import t from 'tap';
import { OfflineCluster } from '../../../src/webhooks/offline.js';
import { ipPool, told, verdictOf } from '../../support/kubesphere-objects.js';

const DEFAULT = 'ippool.network.kubesphere.io/default';
const LAST_DEFAULT = '403 Must ensure that there is at least one default ippool';
const CIDR = '10.0.0.0/24';

const review = (write: object, pools: any[] = [], changes = {}) =>
  told(verdictOf('ip-pool', new OfflineCluster(pools), write, changes));
const create = (spec: object, pools?: any[]) => review({ object: ipPool('new', spec) }, pools);
const remove = (oldObject: object, pools?: any[]) => review({ operation: 'DELETE', oldObject }, pools);
const defaultPool = (name: string, value = '') => ipPool(name, { cidr: CIDR }, { [DEFAULT]: value });

t.test('a new pool', async (t) => {
  const range = (cidr: string, rangeStart: string, rangeEnd?: string) => ({ cidr, rangeStart, rangeEnd });
  const cases: [object, string][] = [
    [{ cidr: '10.0.0.0' }, '403 invalid cidr'],
    [{ cidr: '10.0.0.1/32', blockSize: 1 }, '403 the cidr mask must be less than 32'],
    [{ cidr: '2001:db8::/32' }, 'admitted'],
    [{ cidr: CIDR, blockSize: 23 }, '403 the blocksize should be larger than the cidr mask'],
    [{ cidr: CIDR, blockSize: 24 }, 'admitted'],
    [{ cidr: CIDR, blockSize: 999 }, 'admitted'],
    [{ cidr: CIDR, blockSize: -1, rangeStart: null }, 'admitted'],
    [range(CIDR, '10.0.0.5'), '403 invalid rangeStart or rangeEnd'],
    [range(CIDR, '10.0.0.5', '10.0.1.5'), '403 IP 10.0.1.5 not in pool 10.0.0.0/24'],
    [range('10.0.0.9/24', '011.0.0.5', '12.0.0.5'), '403 IP 11.0.0.5 not in pool 10.0.0.9/24'],
    [range(CIDR, '::', '::1'), '403 IP :: not in pool 10.0.0.0/24'],
    [range(CIDR, '10.0.0.10', '10.0.0.9'), '403 rangeStart should not big than rangeEnd'],
    [range(CIDR, '10.0.0.9', '10.0.0.9'), 'admitted'],
    [range('2001:db8::/48', '2001:db8::1', '2001:db8:0:ffff::'), 'admitted'],
    [{ cidr: 5 }, '400 object.spec.cidr: expected a string, got a number'],
  ];
  for (const [spec, expected] of cases) t.equal(await create(spec), expected, JSON.stringify(spec));
});

t.test('overlaps count among pools of one ID, with or without the id label', async (t) => {
  const overlap = (name: string) => `403 ippool cidr is overlapped with ${name}`;
  const wide = (name: string, spec = {}, labels = {}) =>
    ipPool(name, { cidr: '10.0.0.0/16', ...spec }, labels);
  const vlan = (vlanId: number) => ({ type: 'vlan', vlanConfig: { vlanId } });
  const cidr = '10.0.1.0/24';
  t.equal(
    await create({ cidr }, [wide('a', {}, { 'ippool.network.kubesphere.io/id': '4099' })]),
    overlap('a'),
  );
  t.equal(await create({ cidr }, [wide('b'), wide('a')]), overlap('a'));
  t.equal(await create({ cidr: '10.0.0.0/7' }, [wide('a')]), overlap('a'));
  t.equal(await create({ cidr, type: 'porter' }, [wide('a')]), 'admitted');
  t.equal(await create({ cidr, ...vlan(2) }, [wide('a', vlan(1)), wide('b', vlan(2))]), overlap('b'));
  t.equal(await create({ cidr, type: 'local' }, [wide('a', { type: 'other' })]), overlap('a'));
  const unreadable = [wide('a', { cidr: 'x' }), wide('b', { cidr: [] })];
  t.equal(await create({ cidr }, [...unreadable, wide('c')]), overlap('c'), 'unreadable pools are skipped');
});

t.test('an update', async (t) => {
  const old = defaultPool('a');
  const update = (object: object, pools = [old]) =>
    review({ operation: 'UPDATE', object, oldObject: old }, pools);
  const change = (spec: object) => update({ ...old, spec: { ...old.spec, ...spec } });
  t.equal(await change({ cidr: '10.0.0.1/24', type: 'vlan' }), '403 cidr cannot be modified');
  t.equal(await change({ type: 'vlan', blockSize: 26 }), '403 ippool type cannot be modified');
  t.equal(await change({ blockSize: 26 }), '403 ippool blockSize cannot be modified');
  t.equal(await change({ rangeStart: '10.0.0.1' }), '403 ippool rangeEnd/rangeStart cannot be modified');
  t.equal(await change({ vlanConfig: { vlanId: 7 }, blockSize: 0 }), 'admitted');
  t.equal(await update(ipPool('a', { cidr: CIDR })), LAST_DEFAULT);
  t.equal(await update(ipPool('a', { cidr: CIDR }), [old, defaultPool('b')]), 'admitted');
  t.equal(await update(defaultPool('a', 'no')), 'admitted');
});

t.test('a deletion', async (t) => {
  const a = defaultPool('a');
  const inUse = { ...a, status: { allocations: 3 } };
  t.equal(await remove(inUse), '403 ippool is in use, please remove the workload before deleting');
  t.equal(await remove(a, [a, defaultPool('b')]), 'admitted');
  t.equal(await remove(a, [a, defaultPool('b', 'true')]), LAST_DEFAULT);
  t.equal(await remove(a, [defaultPool('b')]), 'admitted');
  t.match(await review({ operation: 'DELETE' }), /^400 there is no content to decode/);
});

t.test('other requests', async (t) => {
  t.equal(await review({ operation: 'CONNECT' }), 'admitted');
  const kind = { group: 'network.kubesphere.io', version: 'v1alpha1', kind: 'IPAMBlock' };
  t.match(await review({ object: {} }, [], { kind }), /^403 crd has webhook configured, but the controller/);
  const objects: any = { list: () => Promise.reject(new Error('etcd is down')) };
  t.equal(await told(verdictOf('ip-pool', { objects }, { object: defaultPool('a') })), '403 etcd is down');
});
