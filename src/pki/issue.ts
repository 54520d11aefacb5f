import { createHash, createPublicKey, generateKeyPair, randomBytes, sign, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';
import type { KeyPair } from './x509.js';

const { asn1, pki } = forge;
const generate = promisify(generateKeyPair);

const SHA256_WITH_RSA = '1.2.840.113549.1.1.11';
// In a TBSCertificate, the public key follows the version, serial, algorithm, issuer, validity and subject (RFC 5280, 4.1).
const PUBLIC_KEY_POSITION = 6;

interface CertificateTerms {
  /** Plain ASCII, 64 characters at most. */
  readonly commonName: string;
  readonly notBefore: Date;
  readonly notAfter: Date;
  /** The private key to certify, in PEM. A CA's must be RSA. Without one, a new key is made. */
  readonly key?: string;
}

interface Issuer {
  readonly name: forge.pki.CertificateField[];
  readonly key: string;
}

// node-forge takes bytes as binary strings.
const spkiOf = (key: string): string =>
  createPublicKey(key).export({ type: 'spki', format: 'der' }).toString('binary');
const keyIdOf = (key: string): string => createHash('sha1').update(spkiOf(key), 'binary').digest('binary');
const pemOf = (key: KeyObject): string => key.export({ type: 'pkcs8', format: 'pem' }).toString();

/** DER needs a serial number that is positive and has no leading zero byte. */
function serialNumber(): string {
  const bytes = randomBytes(16);
  bytes.writeUInt8(0x40 | (bytes.readUInt8(0) & 0x3f));
  return bytes.toString('hex');
}

// node-forge lays the certificate out. Its own RSA blocks the event loop and it knows no other kind of key,
// so the subject's key and the signature come from node:crypto.
function certify(key: string, terms: CertificateTerms, issuer: Issuer, extensions: object[]): KeyPair {
  const cert = pki.createCertificate();
  cert.serialNumber = serialNumber();
  cert.validity = { notBefore: terms.notBefore, notAfter: terms.notAfter };
  cert.siginfo.algorithmOid = cert.signatureOid = SHA256_WITH_RSA;
  // The issuer's RSA key is a placeholder, which the subject's key replaces below.
  cert.publicKey = pki.publicKeyFromAsn1(asn1.fromDer(spkiOf(issuer.key)));
  cert.setSubject([{ name: 'commonName', value: terms.commonName }]);
  cert.setIssuer(issuer.name);
  cert.setExtensions([
    ...extensions,
    { id: '2.5.29.14', value: asn1.create(asn1.Class.UNIVERSAL, asn1.Type.OCTETSTRING, false, keyIdOf(key)) },
    { name: 'authorityKeyIdentifier', keyIdentifier: keyIdOf(issuer.key) },
  ]);

  cert.signature = '';
  const body = (pki.certificateToAsn1(cert).value as [forge.asn1.Asn1])[0];
  (body.value as forge.asn1.Asn1[])[PUBLIC_KEY_POSITION] = asn1.fromDer(spkiOf(key));
  cert.tbsCertificate = body;
  const bodyBytes = Buffer.from(asn1.toDer(body).getBytes(), 'binary');
  cert.signature = sign('sha256', bodyBytes, issuer.key).toString('binary');
  return { key, cert: pki.certificateToPem(cert).replaceAll('\r\n', '\n') };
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
  const issuer = { name: [{ name: 'commonName', value: terms.commonName }], key };
  return certify(key, terms, issuer, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true, digitalSignature: true },
  ]);
}

export async function issueCertificate(
  authority: KeyPair,
  terms: CertificateTerms & { readonly hosts: readonly string[] },
): Promise<KeyPair> {
  const key = terms.key ?? (await createServingKey());
  const issuer = { name: pki.certificateFromPem(authority.cert).subject.attributes, key: authority.key };
  const altNames = terms.hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  return certify(key, terms, issuer, [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true },
    { name: 'extKeyUsage', serverAuth: true },
    ...(altNames.length ? [{ name: 'subjectAltName', altNames }] : []),
  ]);
}
