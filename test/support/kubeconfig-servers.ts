// The servers that a kubeconfig can depend on. Each listens on loopback, and a proxy dials only its one backend.
import { createSign, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import forge from 'node-forge';
import { createAuthority, issueCertificate } from '../../src/pki/issue.js';
import { makeCertificates, validNow } from './certificates.js';
import type { Scope } from './cleanup.js';

async function listen(scope: Scope, server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.teardown(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return (server.address() as AddressInfo).port;
}

const tunnel = (client: Duplex, port: number) =>
  pipeline(client, connect(port, '127.0.0.1'), client, () => undefined);

/** `targets` holds what each client asked for. Only the credentials `kim:p@ss` are let through. */
export async function startHttpProxy(scope: Scope, backend: number) {
  const targets: string[] = [];
  const server = http.createServer().on('connect', ({ url, headers }, client) => {
    targets.push(url!);
    if (headers['proxy-authorization'] !== `Basic ${btoa('kim:p@ss')}`)
      return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(client, backend);
  });
  return { targets, address: `kim:p%40ss@127.0.0.1:${await listen(scope, server)}` };
}

/** It refuses a client that has resolved the name by itself. */
export async function startSocksProxy(scope: Scope, backend: number) {
  const DOMAIN_NAME = 3;
  const server = createServer((client) =>
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        if (request[3] !== DOMAIN_NAME) return void client.destroy();
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        tunnel(client, backend);
      });
    }),
  );
  return `socks5://127.0.0.1:${await listen(scope, server)}`;
}

/** An issuer with its own CA. Like Dex, it accepts each refresh token only once. */
export async function startOidcIssuer(scope: Scope) {
  const { ca, keyPair } = await makeCertificates(undefined, 'issuer-ca');
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const unused = new Set<string>();
  let serial = 0;

  const issuer = {
    url: '',
    ca: ca.cert,
    refreshes: 0,
    refreshToken: () => [...unused.add(`refresh-${serial++}`)].at(-1)!,
    idToken(seconds: number) {
      const exp = Math.floor(Date.now() / 1000) + seconds;
      const claims = { iss: issuer.url, aud: 'kubectl', sub: 'kim', groups: ['system:masters'], exp };
      const content = `${encode({ alg: 'RS256', kid: '1' })}.${encode(claims)}`;
      return `${content}.${createSign('sha256').update(content).sign(privateKey, 'base64url')}`;
    },
  };

  async function answer(request: http.IncomingMessage): Promise<[number, object]> {
    const { url } = issuer;
    if (request.url === '/keys')
      return [200, { keys: [{ ...publicKey.export({ format: 'jwk' }), kid: '1' }] }];
    if (request.url !== '/token')
      return [200, { issuer: url, jwks_uri: `${url}/keys`, token_endpoint: `${url}/token` }];
    const form = new URLSearchParams(await text(request));
    if (form.get('client_secret') !== 's3cret') return [401, { error: 'invalid_client' }];
    if (!unused.delete(form.get('refresh_token')!)) return [400, { error: 'invalid_grant' }];
    issuer.refreshes++;
    return [
      200,
      { access_token: 'unused', id_token: issuer.idToken(3600), refresh_token: issuer.refreshToken() },
    ];
  }

  const server = https.createServer(keyPair, async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  issuer.url = `https://127.0.0.1:${await listen(scope, server)}`;
  return issuer;
}

/** Like `makeCertificates`, but the CA is signed by a root that nobody is given. */
export async function makeIntermediateCertificates(hosts: string[]) {
  const [root, own] = await Promise.all(
    ['root', 'intermediate'].map((commonName) => createAuthority({ commonName, ...validNow() })),
  );
  const certificate = forge.pki.certificateFromPem(own.cert);
  certificate.setIssuer(forge.pki.certificateFromPem(root.cert).subject.attributes);
  certificate.extensions = certificate.extensions.filter(({ name }) => name !== 'authorityKeyIdentifier');
  certificate.sign(forge.pki.privateKeyFromPem(root.key), forge.md.sha256.create());
  const ca = { key: own.key, cert: forge.pki.certificateToPem(certificate) };
  const keyPair = await issueCertificate(ca, { commonName: 'test', hosts, ...validNow() });
  return { ca, keyPair, caBundle: btoa(ca.cert) };
}
