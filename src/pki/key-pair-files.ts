import { createPrivateKey, type X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { CannotRunError, messageOf } from '../output/errors.js';
import type { KeyPair } from './key-pair.js';
import { parseCertificates } from './pem.js';
import { decodeText } from '../input/text-file.js';

// Reading two small files is cheap, and unlike inotify it sees every kind of swap on every file system.
const POLL_MS = 500;

export interface KeyPairPaths {
  readonly cert: string;
  readonly key: string;
}

interface Served {
  readonly keyPair: KeyPair;
  readonly leaf: X509Certificate;
}

const hasExpired = ({ leaf }: Served): boolean => Date.parse(leaf.validTo) < Date.now();

async function read(paths: KeyPairPaths): Promise<KeyPair> {
  const [cert, key] = await Promise.all([readFile(paths.cert), readFile(paths.key)]);
  return { cert: decodeText(cert), key: decodeText(key) };
}

function check(keyPair: KeyPair, paths: KeyPairPaths): Served {
  const chain = parseCertificates(keyPair.cert);
  const [leaf] = chain;
  if (!leaf) throw new Error(`${paths.cert} holds no whole PEM certificate`);
  if (chain.length < keyPair.cert.split('-----BEGIN CERTIFICATE').length - 1) {
    throw new Error(`a certificate in ${paths.cert} is cut short or damaged`);
  }
  let matches: boolean;
  try {
    matches = leaf.checkPrivateKey(createPrivateKey({ key: keyPair.key, passphrase: '' }));
  } catch {
    throw new Error(`${paths.key} holds no whole, unencrypted PEM private key`);
  }
  if (!matches) throw new Error(`${paths.key} is not the key of the first certificate in ${paths.cert}`);
  // OpenSSL has objections of its own, such as to a short key.
  createSecureContext(keyPair);
  return { keyPair, leaf };
}

/** A certificate and key that something else writes. Only a whole, matching pair is ever passed on. */
export class KeyPairFiles {
  private problem: string | undefined;
  private problemPolls = 0;

  private constructor(
    private readonly paths: KeyPairPaths,
    private readonly log: Logger,
    private served: Served,
  ) {
    this.announce();
  }

  static async open(paths: KeyPairPaths, log: Logger): Promise<KeyPairFiles> {
    try {
      return new KeyPairFiles(paths, log, check(await read(paths), paths));
    } catch (error) {
      throw new CannotRunError(
        `no certificate to serve: ${messageOf(error)}. ` +
          'Point --cert-dir at a folder with tls.crt and tls.key, such as a mounted TLS Secret.',
      );
    }
  }

  get current(): KeyPair {
    return this.served.keyPair;
  }

  /** Until the signal. */
  async follow(onChange: (keyPair: KeyPair) => void, signal: AbortSignal): Promise<void> {
    while (await sleep(POLL_MS, true, { signal }).catch(() => false)) {
      try {
        await this.reload(onChange);
        this.problem = undefined;
      } catch (error) {
        this.report(messageOf(error));
      }
    }
  }

  private async reload(onChange: (keyPair: KeyPair) => void): Promise<void> {
    const keyPair = await read(this.paths);
    if (keyPair.cert === this.current.cert && keyPair.key === this.current.key) return;
    const next = check(keyPair, this.paths);
    if (hasExpired(next) && !hasExpired(this.served)) {
      throw new Error(`${this.paths.cert} expired on ${next.leaf.validTo}`);
    }
    onChange(keyPair);
    this.served = next;
    this.announce();
  }

  /** Once, and only if it lasts: any swap can be caught between its two files. */
  private report(problem: string): void {
    this.problemPolls = problem === this.problem ? this.problemPolls + 1 : 1;
    this.problem = problem;
    if (this.problemPolls === 2) {
      this.log.warn({ cause: problem }, 'cannot load the new certificate; still serving the last good one');
    }
  }

  private announce(): void {
    const { serialNumber: serial, issuer, subjectAltName: names, validTo } = this.served.leaf;
    const fields = { serial, issuer, names, notAfter: new Date(validTo) };
    if (hasExpired(this.served)) this.log.warn(fields, 'serving an expired certificate');
    else this.log.info(fields, 'serving certificate');
  }
}
