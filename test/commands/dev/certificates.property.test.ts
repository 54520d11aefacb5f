import fc from 'fast-check';
import t from 'tap';
import { CERT_FILES, memoryStore, type CertFiles } from '../../../src/commands/dev/cert-folder.js';
import { DAY_MS, ensureCertificates } from '../../../src/commands/dev/certificates.js';
import { makeCertificates } from '../../support/certificates.js';
import { check } from '../../support/property.js';
import { agree } from './agreement.js';

const HOSTS = ['localhost'];
const made: CertFiles = {};
await ensureCertificates(memoryStore(made), HOSTS);
const { ca, keyPair } = await makeCertificates();
const foreign = { 'ca.key': ca.key, 'ca.crt': ca.cert, 'tls.key': keyPair.key, 'tls.crt': keyPair.cert };
const days = fc.constantFrom(0, 350, 4000, -5).map((days) => Date.now() + days * DAY_MS);

t.test(
  'a crash after any write leaves files that agree, and the next start goes on from there',
  async (t) => {
    const crashes = fc.array(fc.tuple(days, fc.nat(3)), { maxLength: 4 });
    const property = fc.asyncProperty(fc.nat(4), crashes, async (written, runs) => {
      const files: CertFiles = Object.fromEntries(
        CERT_FILES.slice(0, written).map((file) => [file, made[file]]),
      );
      const store = memoryStore(files);
      for (const [now, lastWrite] of runs) {
        let writes = 0;
        const write: typeof store.write = (file, text) => {
          store.write(file, text);
          if (writes++ === lastWrite) throw new Error('crash');
        };
        const outcome = await ensureCertificates({ ...store, write }, HOSTS, now).catch((error) => error);
        if (!agree(files) || (outcome instanceof Error && outcome.message !== 'crash')) return false;
      }
      await ensureCertificates(store, HOSTS);
      return agree(files) && (written === 0 || files['ca.key'] === made['ca.key']);
    });
    await check(t, 'and the CA is kept', property, 20);
  },
);

t.test('any mix of files ends in a working set or untouched', async (t) => {
  const choices = CERT_FILES.map((file) => [
    file,
    fc.constantFrom(made[file], undefined, foreign[file], made[file]!.slice(0, 99)),
  ]);
  const property = fc.asyncProperty(
    fc.record<CertFiles>(Object.fromEntries(choices)),
    days,
    async (before, now) => {
      const files = { ...before };
      const store = memoryStore(files);
      const kept: string[] = [];
      const setAside: typeof store.setAside = (file, text) => (kept.push(text), store.setAside(file, text));
      const outcome = await ensureCertificates({ ...store, setAside }, HOSTS, now).catch((error) => error);
      if (outcome instanceof Error)
        return (
          /did not make/.test(outcome.message) && CERT_FILES.every((file) => files[file] === before[file])
        );
      const isRenewable = (file: keyof CertFiles) => file.endsWith('.crt') && before[file] === made[file];
      const lost = CERT_FILES.filter(
        (file) => before[file] && !isRenewable(file) && ![files[file], ...kept].includes(before[file]),
      );
      // Serving needs no CA key, so a set that works is left alone whatever that file holds.
      return (
        !lost.length &&
        [files['ca.key'], made['ca.key'], ca.key].some((key) => agree({ ...files, 'ca.key': key }))
      );
    },
  );
  await check(t, 'and nothing is lost', property, 25);
});
