import { once } from 'node:events';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import type { Scope } from './cleanup.js';
import type { Cluster } from './cluster.js';

/** A front for the API server that answers 429 while it is `on`: a real one cannot be made to on demand. */
export async function startThrottle(scope: Scope, cluster: Cluster) {
  const front = https.createServer(cluster.keyPair, (request, response) => {
    const url = new URL(request.url!, cluster.url);
    if (throttle.on) {
      throttle.refused.push(url);
      return void response.writeHead(429, { 'retry-after': '1' }).end('Too many requests');
    }
    const { method, headers } = request;
    const onward = https.request(url, { method, headers, ca: cluster.ca.cert, agent: false }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode!, answer.headers), () => undefined),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  scope.teardown(() => front.close().closeAllConnections());
  const throttle = { port: (front.address() as AddressInfo).port, on: false, refused: [] as URL[] };
  return throttle;
}
