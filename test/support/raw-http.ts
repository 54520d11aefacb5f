import { once } from 'node:events';
import { connect, type ConnectionOptions } from 'node:tls';
import type { Scope } from './cleanup.js';
import { until } from './wait.js';

export const JSON_TYPE = { 'content-type': 'application/json' };

export const reviewBody = (request: object) =>
  JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });

/** The head of a POST that promises a JSON body of this length. */
export const postHead = (path: string, length: number, extra = '') =>
  `POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n${extra}\r\n`;

/** A TLS connection to loopback on which the test writes the bytes itself. */
export async function openTls(scope: Scope, port: number, options: ConnectionOptions) {
  const socket = connect({ host: '127.0.0.1', port, ...options });
  scope.teardown(() => socket.destroy());
  const peer = {
    socket,
    received: '',
    closed: new Promise((resolve) => socket.on('close', resolve)),
    hears: (pattern: RegExp) => until(`${pattern}`, () => pattern.test(peer.received)),
  };
  socket.setEncoding('utf8').on('data', (text) => (peer.received += text));
  await once(socket, 'secureConnect');
  socket.on('error', () => undefined);
  return peer;
}

/** The certificate that a new connection is shown. */
export async function servedCertificate(
  port: number,
  options: ConnectionOptions = { rejectUnauthorized: false },
) {
  const socket = connect({ host: '127.0.0.1', port, ...options });
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate()!;
  socket.destroy();
  return certificate;
}
