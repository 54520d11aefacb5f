import type { KeyPair } from './key-pair.js';

/** Where a server gets its certificate: from files, from the cluster's CA, or from memory. */
export interface CertificateSource {
  /**
   * Passes the first certificate to `use`, and then each new one until the signal aborts. It rejects if it
   * can never supply a certificate, or if `use` rejects the first.
   */
  run(use: (keyPair: KeyPair) => Promise<void>, signal: AbortSignal): Promise<void>;
}

export function fixedCertificate(keyPair: KeyPair): CertificateSource {
  return { run: (use) => use(keyPair) };
}
