import { pino } from 'pino';
import { webhookRoutes } from '../../src/server/routes.js';
import { createServer, type ServerOptions } from '../../src/server/server.js';
import { OfflineCluster } from '../../src/webhooks/offline/cluster.js';
import type { ClusterView } from '../../src/webhooks/cluster-view.js';
import { FAMILY_NAMES } from '../../src/webhooks/index.js';
import { makeCertificates } from './certificates.js';
import type { Scope } from './cleanup.js';

export const silentLog = pino({ level: 'silent' });

let certificates: ReturnType<typeof makeCertificates> | undefined;

/** The HTTPS server, in this process, on a free loopback port. */
export async function startServer(
  scope: Scope,
  cluster: ClusterView = new OfflineCluster([]),
  options: Partial<ServerOptions> = {},
) {
  const { ca, keyPair, caBundle } = await (certificates ??= makeCertificates());
  const server = createServer({
    routes: webhookRoutes(FAMILY_NAMES, cluster),
    keyPair,
    log: silentLog,
    ...options,
  });
  const port = await server.listen(0, '127.0.0.1');
  scope.teardown(() => server.close());
  return { server, port, url: `https://127.0.0.1:${port}`, ca: ca.cert, caBundle };
}
