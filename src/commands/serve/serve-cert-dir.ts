import { join } from 'node:path';
import { KeyPairFiles, type KeyPairPaths } from '../../pki/key-pair-files.js';
import { webhookRoutes } from '../../server/routes.js';
import type { ListenerFlags } from '../../cli/commands/serve.js';
import { createLogger } from '../logger.js';
import { keepHeapSmall } from './memory.js';
import { untilStopped } from '../signals.js';
import { followCluster } from './cert-dir-cluster.js';
import { startListener } from './listener.js';

/** `paths` names files that are not the folder's tls.crt and tls.key. */
export async function serveCertDir(
  flags: ListenerFlags,
  certDir: string,
  paths: Partial<KeyPairPaths> = {},
): Promise<void> {
  keepHeapSmall();
  const log = createLogger(flags.logLevel);
  const stopped = untilStopped();
  const { cert = join(certDir, 'tls.crt'), key = join(certDir, 'tls.key') } = paths;
  const files = await KeyPairFiles.open({ cert, key }, log);
  const cluster = await followCluster(flags, log);
  const listener = await startListener(flags, {
    routes: webhookRoutes(flags.webhooks, cluster.view),
    keyPair: files.current,
    log,
    unreadyReason: () => cluster.unreadyReason(),
    sources: { caches: () => cluster.caches() },
  });
  const reloading = new AbortController();
  void files.follow((keyPair) => listener.setKeyPair(keyPair), reloading.signal);

  log.info({ signal: await stopped }, 'shutting down');
  await listener.close();
  reloading.abort();
  cluster.close();
}
