import { messageOf } from '../../output/errors.js';

export interface Credential {
  readonly token?: string;
  readonly clientCertificate?: { readonly cert: string; readonly key: string };
  /** A time on the wall clock. Without one, the credential is used until the API server refuses it. */
  readonly expiresAt?: number;
}

/** A credential that has to be fetched, from an exec plugin or an OIDC issuer. All calls share one fetch. */
export class Login {
  latest: Credential | undefined;
  private fetching: Promise<Credential> | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly fetch: (closing: AbortSignal) => Promise<Credential>) {}

  /** `signal` ends only this caller's wait. The fetch goes on, for the others. */
  async current(signal?: AbortSignal): Promise<Credential> {
    if (this.latest && (this.latest.expiresAt ?? Infinity) > Date.now()) return this.latest;
    signal?.throwIfAborted();
    const fetching = (this.fetching ??= this.renew().finally(() => (this.fetching = undefined)));
    return new Promise((resolve, reject) => {
      const giveUp = (): void =>
        reject(new Error('the credentials of the kubeconfig did not arrive in time'));
      signal?.addEventListener('abort', giveUp);
      void fetching.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp));
    });
  }

  /** Forgets a credential that the API server has refused, so that the next call fetches another. */
  discard(credential: Credential | undefined): void {
    if (this.latest === credential) this.latest = undefined;
  }

  close(): void {
    this.closing.abort();
  }

  private async renew(): Promise<Credential> {
    try {
      return (this.latest = await this.fetch(this.closing.signal));
    } catch (error) {
      throw new Error(`cannot get the credentials of the kubeconfig: ${messageOf(error)}`, { cause: error });
    }
  }
}
