import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import { createServer } from 'node:net';

const handedOut = new Set<number>();

/** From below the ephemeral range, so that no outgoing connection takes it while a server restarts. */
export async function freePort(): Promise<number> {
  const port = randomInt(15_000, 32_000);
  if (handedOut.has(port)) return freePort();
  handedOut.add(port);
  const server = createServer();
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** One HTTPS request, on a connection of its own unless an agent is given. */
export function request(
  url: string,
  { body, ...options }: https.RequestOptions & { body?: string | Buffer } = {},
) {
  return new Promise<Reply>((resolve, reject) => {
    const onResponse = (response: import('node:http').IncomingMessage) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      response.on('error', reject);
      response.on('end', () =>
        resolve({ status: response.statusCode ?? 0, headers: response.headers, text }),
      );
    };
    const method = body === undefined ? 'GET' : 'POST';
    https
      .request(url, { agent: false, method, ...options }, onResponse)
      .on('error', reject)
      .end(body);
  });
}

/** Posts an AdmissionReview with this request, and gives its `response`. */
export async function postReview(url: string, admissionRequest: object, options: https.RequestOptions = {}) {
  const body = JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: admissionRequest,
  });
  const reply = await request(url, { headers: { 'content-type': 'application/json' }, ...options, body });
  return JSON.parse(reply.text).response;
}
