import { createHash, createPublicKey, generateKeyPair, randomBytes, sign, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';
import type { KeyPair } from './key-pair.js';

const { asn1, pki } = forge;
const generate = promisify(generateKeyPair);

const SHA256_WITH_RSA = '1.2.840.113549.1.1.11';
// In a TBSCertificate, the public key follows the version, serial, algorithm, issuer, validity and subject (RFC 5280, 4.1).
const PUBLIC_KEY_POSITION = 6;

export interface CertificateTerms {
  /** Plain ASCII, 64 characters at most. */
  readonly commonName: string;
  readonly notBefore: Date;
  readonly notAfter: Date;
  /** The private key to certify, in PEM. A CA's must be RSA. Without one, a new key is made. */
  readonly key?: string;
}

interface Draft extends CertificateTerms {
  readonly publicKey: KeyObject;
  readonly issuer: forge.pki.CertificateField[];
  readonly issuerKey: string;
  readonly extensions: object[];
}

const spkiOf = (key: KeyObject): Buffer => key.export({ type: 'spki', format: 'der' });
const keyIdOf = (key: KeyObject): string => createHash('sha1').update(spkiOf(key)).digest('binary');
const pemOf = (key: KeyObject): string => key.export({ type: 'pkcs8', format: 'pem' }).toString();

/** DER needs a serial number that is positive and has no leading zero byte. */
function serialNumber(): string {
  const bytes = randomBytes(16);
  bytes.writeUInt8(0x40 | (bytes.readUInt8(0) & 0x3f));
  return bytes.toString('hex');
}

// node-forge lays the certificate out. Its own RSA blocks the event loop and it knows no other kind of key,
// so the subject's key and the signature come from node:crypto.
function signDraft(draft: Draft): string {
  const issuerPublicKey = createPublicKey(draft.issuerKey);
  const cert = pki.createCertificate();
  cert.serialNumber = serialNumber();
  cert.validity = { notBefore: draft.notBefore, notAfter: draft.notAfter };
  cert.siginfo.algorithmOid = cert.signatureOid = SHA256_WITH_RSA;
  cert.publicKey = pki.publicKeyFromAsn1(asn1.fromDer(spkiOf(issuerPublicKey).toString('binary')));
  cert.setSubject([{ name: 'commonName', value: draft.commonName }]);
  cert.setIssuer(draft.issuer);
  cert.setExtensions([
    ...draft.extensions,
    {
      id: '2.5.29.14',
      value: asn1.create(asn1.Class.UNIVERSAL, asn1.Type.OCTETSTRING, false, keyIdOf(draft.publicKey)),
    },
    { name: 'authorityKeyIdentifier', keyIdentifier: keyIdOf(issuerPublicKey) },
  ]);

  cert.signature = '';
  const body = (pki.certificateToAsn1(cert).value as [forge.asn1.Asn1])[0];
  (body.value as forge.asn1.Asn1[])[PUBLIC_KEY_POSITION] = asn1.fromDer(
    spkiOf(draft.publicKey).toString('binary'),
  );
  cert.tbsCertificate = body;
  const bodyBytes = Buffer.from(asn1.toDer(body).getBytes(), 'binary');
  cert.signature = sign('sha256', bodyBytes, draft.issuerKey).toString('binary');
  return pki.certificateToPem(cert).replaceAll('\r\n', '\n');
}

export async function createAuthorityKey(): Promise<string> {
  return pemOf((await generate('rsa', { modulusLength: 2048 })).privateKey);
}

/** A P-256 key takes a millisecond to make, and a fraction of RSA's time in each handshake. */
export async function createServingKey(): Promise<string> {
  return pemOf((await generate('ec', { namedCurve: 'P-256' })).privateKey);
}

export async function createAuthority(terms: CertificateTerms): Promise<KeyPair> {
  const key = terms.key ?? (await createAuthorityKey());
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true, digitalSignature: true },
  ];
  const issuer = [{ name: 'commonName', value: terms.commonName }];
  return {
    key,
    cert: signDraft({ ...terms, publicKey: createPublicKey(key), issuer, issuerKey: key, extensions }),
  };
}

export async function issueCertificate(
  authority: KeyPair,
  terms: CertificateTerms & { readonly hosts: readonly string[] },
): Promise<KeyPair> {
  const key = terms.key ?? (await createServingKey());
  const publicKey = createPublicKey(key);
  const altNames = terms.hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true },
    { name: 'extKeyUsage', serverAuth: true },
    ...(altNames.length ? [{ name: 'subjectAltName', altNames }] : []),
  ];
  const issuer = pki.certificateFromPem(authority.cert).subject.attributes;
  return {
    key,
    cert: signDraft({ ...terms, publicKey, issuer, issuerKey: authority.key, extensions }),
  };
}
