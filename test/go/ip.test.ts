// The expected values are those of Go 1.16's net package.
import t from 'tap';
import { contains, formatAddress, parseAddress, parseNetwork } from '../../src/go/ip.js';

t.test('addresses', async (t) => {
  const cases = {
    '10.0.0.1': '10.0.0.1',
    '010.0.0.0001': '10.0.0.1',
    '::FFFF:10.0.0.1': '10.0.0.1',
    '::ffff:a00:1': '10.0.0.1',
    '::10.0.0.1': '::a00:1',
    '::': '::',
    '2001:0DB8:0:0:1:0:0:00001': '2001:db8::1:0:0:1',
    '1:2:3:4:5:6:7::': '1:2:3:4:5:6:7:0',
  };
  for (const [text, expected] of Object.entries(cases))
    t.equal(formatAddress(parseAddress(text)!), expected, text);
  const refused = [
    '',
    '1',
    '10.1',
    '0x0a.0.0.1',
    '256.0.0.1',
    '1.2.3.4.5',
    ' 10.0.0.1',
    '10.0.0.1\n',
    'fe80::1%eth0',
  ];
  refused.push(
    ':::',
    '1::2::3',
    '1:2:3:4:5:6:7',
    '1:2:3:4:5:6:7:8::',
    '10000::',
    '1.2.3.4::',
    '1:'.repeat(1e6),
  );
  for (const text of refused) t.equal(parseAddress(text), undefined, JSON.stringify(text.slice(0, 20)));
});

t.test('networks', async (t) => {
  const holds = (cidr: string, address: string) => contains(parseNetwork(cidr)!, parseAddress(address)!);
  t.ok(holds('10.0.0.9/024', '10.0.0.0'));
  t.ok(holds('10.0.0.9/24', '10.0.0.255'));
  t.notOk(holds('10.0.0.9/24', '10.0.1.0'));
  t.ok(holds('::ffff:10.0.0.0/120', '10.0.0.7'));
  t.notOk(holds('::/0', '10.0.0.7'));
  t.notOk(holds('0.0.0.0/0', '::1'));
  for (const cidr of [
    '10.0.0.0',
    '10.0.0.0/',
    '10.0.0.0/33',
    '::/129',
    '10.0.0.0/+8',
    '10.0.0.0/8/8',
    '/8',
    '8',
  ]) {
    t.equal(parseNetwork(cidr), undefined, cidr);
  }
});
