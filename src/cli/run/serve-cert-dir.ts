import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { webhookRoutes } from '../../server/routes.js';
import { LiveCluster } from '../../state/live/cluster.js';
import type { ListenerFlags } from '../commands/serve.js';
import { createLogger } from '../logger.js';
import { untilStopped } from '../signals.js';
import { openCluster } from './cluster.js';
import { startListener } from './listener.js';

export async function serveCertDir(flags: ListenerFlags, certDir: string): Promise<void> {
  const log = createLogger(flags.logLevel);
  const stopped = untilStopped();
  const access = openCluster(flags);
  const cluster = new LiveCluster({ ...access, log }, flags);
  cluster.follow(flags.webhooks);
  const read = (name: string): string => readFileSync(join(certDir, name), 'utf8');
  const listener = await startListener(flags, {
    routes: webhookRoutes(flags.webhooks, cluster),
    keyPair: { cert: read('tls.crt'), key: read('tls.key') },
    log,
    unreadyReason: () => cluster.caches().find((cache) => cache.unsyncedReason)?.unsyncedReason,
    sources: { caches: () => cluster.caches() },
  });
  await stopped;
  await listener.close();
  cluster.follow([]);
  access.client.close();
}
