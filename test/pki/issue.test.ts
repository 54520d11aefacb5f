import { createPrivateKey, X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createAuthority, issueCertificate } from '../../src/pki/issue.js';
import { makeCertificates, validNow } from '../support/certificates.js';
import { tempDir } from '../support/cleanup.js';
import { run } from '../support/process.js';

const hosts = ['localhost', 'ks-admission.ks-admission.svc', '127.0.0.1', '::1'];
const { ca, keyPair } = await makeCertificates(hosts);

async function opensslAccepts(caCert: string, cert: string, ...args: string[]) {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'ca'), caCert);
  writeFileSync(join(cwd, 'leaf'), cert);
  const strict = 'verify -x509_strict -check_ss_sig -auth_level 2 -purpose sslserver -CAfile ca'.split(' ');
  return (await run('openssl', [...strict, ...args, 'leaf'], { cwd })).code === 0;
}

t.test('openssl verifies the chain, strictly', async (t) => {
  t.ok(await opensslAccepts(ca.cert, keyPair.cert, '-verify_hostname', hosts[1]));
  t.ok(await opensslAccepts(ca.cert, keyPair.cert, '-verify_ip', '::1'));
  t.notOk(await opensslAccepts(ca.cert, keyPair.cert, '-verify_hostname', 'other'));
  t.notOk(
    await opensslAccepts((await makeCertificates()).ca.cert, keyPair.cert),
    'not by a CA of the same name',
  );
});

t.test('Node verifies it', async (t) => {
  const [root, leaf] = [new X509Certificate(ca.cert), new X509Certificate(keyPair.cert)];
  t.ok(leaf.checkIssued(root) && leaf.verify(root.publicKey));
  t.ok(leaf.checkPrivateKey(createPrivateKey(keyPair.key)));
  t.same([root.ca, leaf.ca], [true, false]);
  t.equal(
    leaf.subjectAltName,
    `DNS:localhost, DNS:${hosts[1]}, IP Address:127.0.0.1, IP Address:0:0:0:0:0:0:0:1`,
  );
  t.match(leaf.serialNumber, /^[4-7][0-9A-F]{31}$/);
});

t.test('dates on both sides of 2050, where their encoding changes', async (t) => {
  const terms = { notBefore: new Date('2049-12-31T23:59:59Z'), notAfter: new Date('2050-01-01T00:00:00Z') };
  const leaf = new X509Certificate((await issueCertificate(ca, { commonName: 'x', hosts, ...terms })).cert);
  t.same({ notBefore: new Date(leaf.validFrom), notAfter: new Date(leaf.validTo) }, terms);
});

t.test('a CA renewed on its key vouches for what it signed before', async (t) => {
  const renewed = await createAuthority({ commonName: 'test-ca', key: ca.key, ...validNow() });
  t.not(renewed.cert, ca.cert);
  t.ok(await opensslAccepts(renewed.cert, keyPair.cert));
});
