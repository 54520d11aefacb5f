import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';

export interface Call {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly body?: string;
  readonly contentType?: string;
  /** Covers the reading of the response's body too. */
  readonly signal: AbortSignal;
}

// Below the 60 s or more after which load balancers drop an idle connection without a word.
const IDLE_TIMEOUT_MS = 30_000;

/** Authenticated HTTP to the API server, over connections that are kept open. */
export class Transport {
  private readonly server: URL;
  private readonly protocol: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly viaProxy: boolean;

  constructor(private readonly config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    this.server = new URL(cluster?.server ?? '');
    this.viaProxy = Boolean(cluster?.proxyUrl);
    this.protocol = this.server.protocol === 'http:' ? http : https;
    this.agent = new this.protocol.Agent({ keepAlive: true, timeout: IDLE_TIMEOUT_MS, maxFreeSockets: 32 });
  }

  get address(): string {
    return this.server.origin;
  }

  async send(call: Call): Promise<IncomingMessage> {
    // Asked for on each call, since tokens rotate.
    const credentials: https.RequestOptions = { headers: {} };
    await this.config.applyToHTTPSOptions(credentials);
    const options: https.RequestOptions = {
      ...credentials,
      // Go trusts any certificate in a CA bundle, whereas OpenSSL by default trusts only a self-signed one.
      allowPartialTrustChain: true,
      agent: this.viaProxy ? credentials.agent : this.agent,
      method: call.method,
      path: this.server.pathname.replace(/\/$/, '') + call.path,
      signal: call.signal,
      headers: {
        ...(credentials.headers as http.OutgoingHttpHeaders),
        accept: 'application/json',
        'user-agent': 'ks-admission',
        ...(call.body !== undefined && {
          'content-type': call.contentType ?? 'application/json',
          'content-length': Buffer.byteLength(call.body),
        }),
      },
    };
    return new Promise((resolve, reject) => {
      this.protocol.request(this.server, options, resolve).on('error', reject).end(call.body);
    });
  }

  /** When one connection has died silently, its idle siblings probably have too. */
  dropIdleConnections(): void {
    for (const sockets of Object.values(this.agent.freeSockets))
      sockets?.forEach((socket) => socket.destroy());
  }

  close(): void {
    this.agent.destroy();
  }
}
