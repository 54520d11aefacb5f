// Opens the one connection to a member cluster, directly or through the kubeconfig's proxy.
// The proxy variables of our own environment play no part.
import { X509Certificate } from 'node:crypto';
import dns from 'node:dns';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { unescape } from 'node:querystring';
import tls from 'node:tls';
import { SocksClient } from 'socks';
import type { GoUrl } from '../../go/go-url.js';
import { truncate } from '../../output/truncate.js';
import { isValidFor } from '../../pki/x509.js';
import type { MemberAccess, MemberTls } from './kubeconfig.js';

export interface MemberConnection {
  readonly socket: net.Socket;
  /** Set when the socket leads to an HTTP proxy that forwards the request itself: the headers for that proxy. */
  readonly proxyHeaders?: Record<string, string>;
}

const DEFAULT_PORTS: Record<string, number> = { http: 80, https: 443, socks5: 1080 };

let lookups = 0;

/** A name lookup cannot be cancelled, so it may hold one of Node's threads after its call has ended. */
export const pendingLookups = (): number => lookups;

const countedLookup: net.LookupFunction = (host, options, callback) => {
  dns.lookup(host, options, (...result) => {
    lookups--;
    callback(...result);
  });
  lookups++;
};

function endpointOf({ scheme, host, port }: GoUrl): { host: string; port: number } {
  const name = host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1');
  return { host: unescape(name), port: Number(port || DEFAULT_PORTS[scheme]) };
}

function credentialsOf({ userinfo }: GoUrl): { userId?: string; password?: string } {
  if (!userinfo) return {};
  const [userId = '', ...password] = userinfo.split(':');
  return { userId: unescape(userId), password: unescape(password.join(':')) };
}

/** The signal destroys the socket, in whatever state it is. Errors reach the caller through the step that waits. */
function owned<Socket extends net.Socket>(socket: Socket, signal: AbortSignal): Socket {
  const destroy = (): void => void socket.destroy();
  if (signal.aborted) destroy();
  signal.addEventListener('abort', destroy, { once: true });
  return socket.on('error', () => undefined);
}

async function startTls(
  plain: net.Socket,
  url: GoUrl,
  options: MemberTls,
  signal: AbortSignal,
): Promise<net.Socket> {
  const name = options.serverName ?? endpointOf(url).host;
  const socket = tls.connect({
    socket: plain,
    servername: net.isIP(name) ? undefined : name,
    ca: options.ca,
    cert: options.cert,
    key: options.key,
    rejectUnauthorized: !options.insecure,
    // Go takes an intermediate certificate as a trust anchor, and ignores the Common Name.
    allowPartialTrustChain: true,
    checkServerIdentity(_host, { raw }) {
      const certificate = new X509Certificate(raw);
      if (!name.includes('\0') && isValidFor(certificate, name)) return undefined;
      const names = truncate(certificate.subjectAltName ?? 'no name', 300);
      return new Error(`x509: certificate is valid for ${names}, not ${truncate(name, 253)}`);
    },
  });
  await once(owned(socket, signal), 'secureConnect', { signal });
  return socket;
}

async function dial(url: GoUrl, signal: AbortSignal): Promise<net.Socket> {
  signal.throwIfAborted();
  const socket = owned(net.connect({ ...endpointOf(url), lookup: countedLookup }), signal);
  await once(socket, 'connect', { signal });
  return socket;
}

async function throughProxy(
  { server, tls }: MemberAccess,
  proxy: GoUrl,
  signal: AbortSignal,
): Promise<MemberConnection> {
  const destination = endpointOf(server);
  const { userId, password } = credentialsOf(proxy);
  let socket = await dial(proxy, signal);
  if (proxy.scheme === 'socks5') {
    const socks = { ...endpointOf(proxy), type: 5, userId, password } as const;
    await SocksClient.createConnection({
      command: 'connect',
      proxy: socks,
      destination,
      existing_socket: socket,
    });
    return { socket };
  }
  // Like Go, trust an HTTPS proxy by the same settings as the member.
  if (proxy.scheme === 'https') socket = await startTls(socket, proxy, tls ?? { insecure: false }, signal);
  const basic = Buffer.from(`${userId}:${password}`).toString('base64');
  const proxyHeaders: Record<string, string> =
    userId === undefined ? {} : { 'proxy-authorization': `Basic ${basic}` };
  if (!tls) return { socket, proxyHeaders };

  const path = `${server.host.replace(/:\d*$/, '')}:${destination.port}`;
  const headers = { ...proxyHeaders, host: path };
  const request = http.request({ method: 'CONNECT', path, headers, createConnection: () => socket });
  request.on('error', () => undefined).end();
  const [{ statusCode }] = (await once(request, 'connect', { signal })) as [http.IncomingMessage];
  if (statusCode !== 200) throw new Error(`the proxy answered CONNECT with status ${statusCode}`);
  return { socket };
}

/** The connection lasts until `signal` aborts, so the caller must abort it in the end. */
export async function connectToMember(member: MemberAccess, signal: AbortSignal): Promise<MemberConnection> {
  const { server, proxy } = member;
  const connection = proxy
    ? await throughProxy(member, proxy, signal)
    : { socket: await dial(server, signal) };
  return member.tls ? { socket: await startTls(connection.socket, server, member.tls, signal) } : connection;
}
