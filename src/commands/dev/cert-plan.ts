import { createPrivateKey, createPublicKey, type KeyObject, type X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { parseCertificates } from '../../pki/pem.js';

/** In the order in which they are written. Each depends only on earlier ones. */
export const CERT_FILES = ['ca.key', 'ca.crt', 'tls.key', 'tls.crt'] as const;
export type CertFile = (typeof CERT_FILES)[number];
export type CertFiles = Partial<Record<CertFile, string>>;

/** Starts the name of each CA that `dev` makes, and the text of its key file. */
export const MAKER = 'ks-admission dev';
export const DAY_MS = 86_400_000;
const RENEW_WITHIN_MS = 30 * DAY_MS;

export type CertStep =
  | { readonly action: 'serve' }
  | { readonly action: 'refuse' }
  | { readonly action: 'write' | 'set-aside'; readonly file: CertFile };

export interface CertNeeds {
  readonly hosts: readonly string[];
  readonly now: number;
  /** Whether the folder may be changed. */
  readonly ours: boolean;
}

const hasOurKey = (files: CertFiles): boolean => files['ca.key']?.startsWith(MAKER) ?? false;
const certificateIn = (pem = ''): X509Certificate | undefined => parseCertificates(pem)[0];
const isOurs = (cert?: X509Certificate): boolean => cert?.issuer.startsWith(`CN=${MAKER}`) ?? false;
const covers = (cert: X509Certificate, host: string): boolean =>
  Boolean(isIP(host) ? cert.checkIP(host) : cert.checkHost(host, { subject: 'never' }));
const isValid = (cert: X509Certificate, from: number, to: number): boolean =>
  Date.parse(cert.validFrom) <= from && to < Date.parse(cert.validTo);

function keyIn(pem = ''): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
  } catch {
    return undefined;
  }
}

/** It is empty, or `dev` has been at work in it. */
export function isOurFolder(files: CertFiles): boolean {
  const texts = Object.values<string | undefined>(files);
  return (
    texts.every((text) => text === undefined) || hasOurKey(files) || texts.map(certificateIn).some(isOurs)
  );
}

/**
 * The next change that the folder needs. A key is never replaced while a certificate depends on it, and
 * certificates are renewed on the same keys. So the files agree after every step, whoever takes it.
 */
export function nextStep(files: CertFiles, { hosts, now, ours }: CertNeeds): CertStep {
  const [caKey, key] = [keyIn(files['ca.key']), keyIn(files['tls.key'])];
  const [ca, cert] = [certificateIn(files['ca.crt']), certificateIn(files['tls.crt'])];
  const horizon = ours ? now + RENEW_WITHIN_MS : now;
  const isCurrent = (it: X509Certificate): boolean => isValid(it, now, horizon);
  const isChain = ca && cert?.checkIssued(ca) && cert.verify(ca.publicKey);
  const isPair = key && cert?.checkPrivateKey(key);
  if (
    ca &&
    cert &&
    isChain &&
    isPair &&
    [ca, cert].every(isCurrent) &&
    hosts.every((it) => covers(cert, it))
  ) {
    return { action: 'serve' };
  }
  if (!ours) return { action: 'refuse' };

  /** Writes the file, once those in the way are gone. */
  const write = (file: CertFile, ...inTheWay: (CertFile | false)[]): CertStep => {
    const obstacle = inTheWay.find((name) => name && files[name] !== undefined);
    return obstacle ? { action: 'set-aside', file: obstacle } : { action: 'write', file };
  };
  if (!caKey || !hasOurKey(files)) return write('ca.key', 'tls.crt', 'ca.crt', 'ca.key');
  const strayCert = !(isOurs(cert) && cert?.verify(createPublicKey(caKey))) && 'tls.crt';
  if (!ca || !isOurs(ca) || !ca.checkPrivateKey(caKey)) return write('ca.crt', strayCert, 'ca.crt');
  if (!isCurrent(ca)) return write('ca.crt');
  if (!key) return write('tls.key', 'tls.crt', 'tls.key');
  return write('tls.crt', strayCert);
}
