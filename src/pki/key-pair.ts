/** A certificate, with its chain if it has one, and its private key. Both are PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}
