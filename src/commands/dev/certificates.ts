import { createHash, createPublicKey } from 'node:crypto';
import { createAuthority, createAuthorityKey, createServingKey, issueCertificate } from '../../pki/issue.js';
import { CannotRunError } from '../../output/errors.js';
import type { KeyPair } from '../../pki/key-pair.js';
import {
  CERT_FILES,
  DAY_MS,
  isOurFolder,
  MAKER,
  nextStep,
  type CertFile,
  type CertFiles,
} from './cert-plan.js';

const CA_DAYS = 3650;
const CERTIFICATE_DAYS = 365;
// Each file may be set aside and then written. The rest is room for another `dev` at work in the folder.
const MAX_STEPS = 32;

/** Where the four files are kept. */
export interface CertStore {
  readonly name: string;
  read(): CertFiles;
  /** Whole or not at all. A key that exists by now is left as it is. */
  write(file: CertFile, text: string): void;
  /** Unless it has changed from `text`. */
  setAside(file: CertFile, text: string): void;
}

export interface DevCertificates {
  readonly ca: string;
  readonly keyPair: KeyPair;
}

/** The same for every certificate of one key, so that a renewed CA vouches for what the old one signed. */
function authorityName(key: string): string {
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  return `${MAKER} CA ${createHash('sha256').update(publicKey).digest('hex').slice(0, 8)}`;
}

async function make(
  file: CertFile,
  files: CertFiles,
  hosts: readonly string[],
  now: number,
): Promise<string> {
  const ca = { cert: files['ca.crt'] ?? '', key: files['ca.key'] ?? '' };
  const terms = (commonName: string, days: number, key: string | undefined) =>
    ({
      commonName,
      key,
      notBefore: new Date(now - DAY_MS),
      notAfter: new Date(now + days * DAY_MS),
    }) as const;
  switch (file) {
    case 'ca.key':
      // PEM allows text before a block. It marks the folder as ours from the first write.
      return `${MAKER} made this key.\n${await createAuthorityKey()}`;
    case 'ca.crt':
      return (await createAuthority(terms(authorityName(ca.key), CA_DAYS, ca.key))).cert;
    case 'tls.key':
      return createServingKey();
    case 'tls.crt':
      return (
        await issueCertificate(ca, { ...terms('localhost', CERTIFICATE_DAYS, files['tls.key']), hosts })
      ).cert;
  }
}

function notOurs(store: CertStore, files: CertFiles, hosts: readonly string[]): CannotRunError {
  const found = CERT_FILES.filter((file) => files[file] !== undefined);
  return new CannotRunError(
    `${store.name} holds ${found.join(', ')}, which ${MAKER} did not make and will not replace. ` +
      `To be served as they are, ca.crt, tls.crt and tls.key must match, be in date and cover ${hosts.join(', ')}. ` +
      'Move them away, or choose another folder with --cert-dir.',
  );
}

/** Makes, renews or just reads the CA and a certificate for these hosts. */
export async function ensureCertificates(
  store: CertStore,
  hosts: readonly string[],
  now = Date.now(),
): Promise<DevCertificates> {
  const needs = { hosts, now, ours: isOurFolder(store.read()) };
  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const files = store.read();
    const text = (file: CertFile): string => files[file] ?? '';
    const step = nextStep(files, needs);
    if (step.action === 'serve')
      return { ca: text('ca.crt'), keyPair: { cert: text('tls.crt'), key: text('tls.key') } };
    if (step.action === 'refuse') throw notOurs(store, files, hosts);
    if (step.action === 'set-aside') store.setAside(step.file, text(step.file));
    else store.write(step.file, await make(step.file, files, hosts, now));
  }
  throw new CannotRunError(
    `cannot make a certificate for ${hosts.join(', ')} in ${store.name}. Check --bind-address.`,
  );
}

export function memoryStore(files: CertFiles = {}): CertStore {
  return {
    name: 'memory',
    read: () => ({ ...files }),
    write: (file, text) => void (files[file] = text),
    setAside: (file) => void delete files[file],
  };
}
