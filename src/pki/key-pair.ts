/** A certificate, with its chain if it has one, and its private key. Both are PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Where a server gets its certificate: from files, from the cluster's CA, or from memory. */
export interface CertificateSource {
  /**
   * Passes the first certificate to `use`, and then each new one until the signal aborts. It rejects if it
   * can never supply a certificate, or if `use` rejects the first.
   */
  run(use: (keyPair: KeyPair) => Promise<void>, signal: AbortSignal): Promise<void>;
}
