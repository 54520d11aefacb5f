import type { X509Certificate } from 'node:crypto';
import { SECRET_BUNDLE_KEY, SECRET_NAME } from '../../../registration/names.js';
import { SECRET } from '../../../k8s/builtin-resources.js';
import { messageOf } from '../../../output/errors.js';
import { parseCaBundle } from '../../../pki/pem.js';
import type { KubeObject } from '../../../k8s/resource.js';
import { hostOf, originalServerNamed, type Registered } from '../entries.js';
import type { Check, Fault } from '../finding.js';
import type { Read } from './reader.js';
import { chainTo, describe, describeDates, isCurrent, isValidFor } from './x509.js';

interface Secret extends KubeObject {
  data?: Record<string, string>;
}

interface SecretName {
  readonly namespace: string;
  readonly name: string;
}

export interface CertificateCheck extends Check {
  /** Set once a Secret has been compared with the caBundle. */
  readonly secret?: SecretName & {
    readonly matches: boolean;
    /** The key whose content would do as a caBundle. */
    readonly bundleKey: string;
  };
}

const titleOf = ({ namespace, name }: SecretName): string => `Secret ${namespace}/${name}`;
const listed = (certificates: X509Certificate[]): string => certificates.slice(0, 3).map(describe).join(', ');

function likely(cause: Fault['cause'], summary: string, ...evidence: string[]): Fault {
  return { cause, certainty: 'likely', summary, evidence };
}

function secretOf({ owner, entry: { clientConfig } }: Registered): SecretName | undefined {
  if (owner) return { namespace: owner, name: SECRET_NAME };
  const server = originalServerNamed(clientConfig.service?.name);
  const namespace = clientConfig.service?.namespace;
  return server && namespace ? { namespace, name: server.certificateSecret } : undefined;
}

function dateFaults(subject: string, certificates: X509Certificate[], now: Date): Fault[] {
  const outdated = certificates.filter((certificate) => !isCurrent(certificate, now));
  if (!outdated.length) return [];
  const expired = outdated.some(({ validTo }) => new Date(validTo) < now);
  const summary = `${subject} ${expired ? 'has expired' : 'is not valid yet'}.`;
  const clock = `This machine's clock says ${now.toJSON()}.`;
  return [likely('cert-dates', summary, ...outdated.slice(0, 3).map(describeDates), clock)];
}

/** What the caBundle shows by itself. */
function bundleFaults({ entry }: Registered, bundle: X509Certificate[], now: Date): Fault[] {
  if (bundle.some((ca) => isCurrent(ca, now))) return [];
  if (bundle.length) return dateFaults('Every CA in the caBundle', bundle, now);
  const { caBundle, service } = entry.clientConfig;
  // With no caBundle the system's roots apply. They can vouch for a URL, but hardly for a .svc name.
  if (!caBundle && !service) return [];
  const evidence = caBundle ? 'The caBundle holds no readable certificate.' : 'The caBundle is empty.';
  return [likely('ca-mismatch', 'The entry names no CA to trust.', evidence)];
}

function nameFaults(title: string, leaf: X509Certificate, host: string): Fault[] {
  if (isValidFor(leaf, host)) return [];
  const names = leaf.subjectAltName ? `Its SANs are ${leaf.subjectAltName}.` : 'It has no SAN.';
  return [likely('cert-name', `The certificate in ${title} is not valid for ${host}.`, names)];
}

function mismatch(title: string, held: string, bundle: X509Certificate[]): Fault {
  const trusted = bundle.length ? `The caBundle holds ${listed(bundle)}.` : 'The caBundle holds no CA.';
  return likely('ca-mismatch', `The caBundle does not match ${title}.`, held, trusted);
}

/** ks-admission's replicas issue their certificates in memory, so its Secret shows only the CAs. */
function compareAuthorities(name: SecretName, secret: Secret, bundle: X509Certificate[]): CertificateCheck {
  const published = parseCaBundle(secret.data?.[SECRET_BUNDLE_KEY]);
  if (!published.length) throw new Error(`${titleOf(name)} has no readable ${SECRET_BUNDLE_KEY}`);
  // In a rotation the two differ for a while, but they always share the CA that signs.
  const matches = published.some((ca) => bundle.some(({ raw }) => raw.equals(ca.raw)));
  const faults = matches ? [] : [mismatch(titleOf(name), `The Secret holds ${listed(published)}.`, bundle)];
  return { faults, secret: { ...name, matches, bundleKey: SECRET_BUNDLE_KEY } };
}

function compareCertificate(
  name: SecretName,
  secret: Secret,
  bundle: X509Certificate[],
  { host, now }: { host: string; now: Date },
): CertificateCheck {
  const title = titleOf(name);
  const served = parseCaBundle(secret.data?.['tls.crt']);
  const [leaf] = served;
  if (!leaf) throw new Error(`${title} has no readable tls.crt`);
  const chain = chainTo(bundle, served, now);
  const faults = [
    ...(chain
      ? []
      : [
          mismatch(
            title,
            `No CA in the caBundle signed the Secret's certificate, ${describe(leaf)}.`,
            bundle,
          ),
        ]),
    ...nameFaults(title, leaf, host),
    ...dateFaults(`The certificate in ${title}, or its CA,`, chain ?? [leaf], now),
  ];
  // Go also trusts a serving certificate that is itself in the bundle.
  const bundleKey = chainTo(parseCaBundle(secret.data?.['ca.crt']), served, now) ? 'ca.crt' : 'tls.crt';
  return { faults, secret: { ...name, matches: chain !== undefined, bundleKey } };
}

export async function checkCertificate(read: Read, item: Registered, now: Date): Promise<CertificateCheck> {
  const bundle = parseCaBundle(item.entry.clientConfig.caBundle);
  const alone = bundleFaults(item, bundle, now);
  const name = secretOf(item);
  if (!name) return { faults: alone };
  try {
    const secret = await read<Secret>(SECRET, name.name, name.namespace);
    if (!secret) throw new Error(`${titleOf(name)} does not exist`);
    if (!item.owner) return compareCertificate(name, secret, bundle, { host: hostOf(item.entry), now });
    const compared = compareAuthorities(name, secret, bundle);
    return compared.faults.length ? compared : { ...compared, faults: alone };
  } catch (error) {
    return { faults: alone, notRun: messageOf(error) };
  }
}
