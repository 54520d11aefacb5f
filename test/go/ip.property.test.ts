import { BlockList } from 'node:net';
import fc from 'fast-check';
import t from 'tap';
import { contains, formatAddress, parseAddress, parseNetwork } from '../../src/go/ip.js';
import { check } from '../support/property.js';

const scrap = fc.string({ unit: fc.constantFrom('0', '1', 'ffff', '255', ':', '::', '.', '1.2.3.4', '%') });

t.test('IP addresses', async (t) => {
  await check(
    t,
    'every valid address is read',
    fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), (text) => parseAddress(text) !== undefined),
  );
  await check(
    t,
    'whatever is read is written as the same address',
    fc.property(fc.oneof(fc.ipV4(), fc.ipV6(), scrap), (text) => {
      const address = parseAddress(text);
      return address === undefined || parseAddress(formatAddress(address)) === address;
    }),
    2000,
  );
  await check(
    t,
    "a network holds what Node's BlockList says",
    fc.property(fc.ipV4(), fc.nat(32), fc.nat(31), (base, prefix, bit) => {
      const neighbour = parseAddress(base)! ^ (1n << BigInt(bit));
      const subnet = new BlockList();
      subnet.addSubnet(base, prefix);
      return (
        contains(parseNetwork(`${base}/${prefix}`)!, neighbour) === subnet.check(formatAddress(neighbour))
      );
    }),
  );
});
