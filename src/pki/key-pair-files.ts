import type { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { decodeText } from '../input/text-file.js';
import { CannotRunError, messageOf } from '../output/errors.js';
import { matchesKey, parseCertificates, type CertificateSource, type KeyPair } from './x509.js';

// Reading two small files is cheap, and unlike inotify it sees every kind of swap on every file system.
const POLL_MS = 500;

export interface KeyPairPaths {
  readonly cert: string;
  readonly key: string;
}

interface CheckedPair {
  readonly keyPair: KeyPair;
  readonly leaf: X509Certificate;
}

const hasExpired = ({ leaf }: CheckedPair): boolean => Date.parse(leaf.validTo) < Date.now();

async function read(paths: KeyPairPaths): Promise<KeyPair> {
  const [cert, key] = await Promise.all([readFile(paths.cert), readFile(paths.key)]);
  return { cert: decodeText(cert), key: decodeText(key) };
}

function check(keyPair: KeyPair, paths: KeyPairPaths): CheckedPair {
  const chain = parseCertificates(keyPair.cert);
  const [leaf] = chain;
  if (!leaf) throw new Error(`${paths.cert} holds no whole PEM certificate`);
  if (chain.length < keyPair.cert.split('-----BEGIN CERTIFICATE').length - 1) {
    throw new Error(`a certificate in ${paths.cert} is cut short or damaged`);
  }
  const matches = matchesKey(leaf, keyPair.key);
  if (matches === undefined) throw new Error(`${paths.key} holds no whole, unencrypted PEM private key`);
  if (!matches) throw new Error(`${paths.key} is not the key of the first certificate in ${paths.cert}`);
  // OpenSSL has objections of its own, such as to a short key.
  createSecureContext(keyPair);
  return { keyPair, leaf };
}

/** Follows a certificate and key that something else writes. It passes on only a whole, matching pair. */
export async function certificateFiles(paths: KeyPairPaths, log: Logger): Promise<CertificateSource> {
  let served: CheckedPair;
  try {
    served = check(await read(paths), paths);
  } catch (error) {
    throw new CannotRunError(
      `no certificate to serve: ${messageOf(error)}. ` +
        'Point --cert-dir at a folder with tls.crt and tls.key, such as a mounted TLS Secret.',
    );
  }

  async function run(use: (keyPair: KeyPair) => Promise<void>, signal: AbortSignal): Promise<void> {
    async function switchTo(next: CheckedPair): Promise<void> {
      await use(next.keyPair);
      served = next;
      const { serialNumber: serial, issuer, subjectAltName: names, validTo } = next.leaf;
      const fields = { serial, issuer, names, notAfter: new Date(validTo) };
      if (hasExpired(next)) log.warn(fields, 'serving an expired certificate');
      else log.info(fields, 'serving certificate');
    }

    async function reload(): Promise<void> {
      const keyPair = await read(paths);
      if (keyPair.cert === served.keyPair.cert && keyPair.key === served.keyPair.key) return;
      const next = check(keyPair, paths);
      if (hasExpired(next) && !hasExpired(served))
        throw new Error(`${paths.cert} expired on ${next.leaf.validTo}`);
      await switchTo(next);
    }

    await switchTo(served);
    let lastCause: string | undefined;
    let repeats = 0;
    while (await sleep(POLL_MS, true, { signal }).catch(() => false)) {
      const cause = await reload().then(() => undefined, messageOf);
      repeats = cause === lastCause ? repeats + 1 : 0;
      lastCause = cause;
      // A poll can fall between the writes of the two files, so a problem is logged at its second poll.
      if (cause !== undefined && repeats === 1)
        log.warn({ cause }, 'cannot load the new certificate; still serving the last good one');
    }
  }
  return { run };
}
