import { greeting, refusalLine, reviewLine } from './output.js';
import { startDevServer } from './server.js';
import { readManifests } from '../../input/manifests/read-manifests.js';
import { serveMetrics } from '../../server/metrics-server.js';
import { createMetrics } from '../../server/metrics.js';
import { REFUSALS } from '../../server/refusals.js';
import { webhooksOf } from '../../webhooks/index.js';
import type { DevFlags } from '../../cli/commands/dev.js';
import { keepHeapSmall } from '../serve/memory.js';
import { LOG_LEVELS, type LogLevel } from '../../cli/options.js';
import { untilStopped } from '../signals.js';

export async function dev(flags: DevFlags): Promise<void> {
  const { certDir, metricsAddr } = flags;
  const print = (text: string): void => void process.stdout.write(`${text}\n`);
  const shows = (level: LogLevel): boolean => LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(flags.logLevel);
  const webhooks = webhooksOf(flags.webhooks);
  const metrics = createMetrics(
    { caches: () => [], certificateExpiry: () => undefined },
    webhooks.map(({ id }) => id),
  );
  const existing = (await readManifests(flags.filename ?? [])).map(({ object }) => object);
  keepHeapSmall();
  const stopped = untilStopped();
  const server = await startDevServer({
    ...flags,
    port: flags.securePort,
    host: flags.bindAddress,
    families: flags.webhooks,
    existing,
    onCertDirChange: print,
    onReview(record) {
      metrics.countReview(record);
      if (shows(record.verdict.allowed ? 'info' : 'warn')) print(reviewLine(record, new Date()));
    },
    onRefusal(refusal) {
      metrics.countRefusal(refusal);
      if (shows('warn') && refusal !== REFUSALS.shuttingDown) print(refusalLine(refusal, new Date()));
    },
  });
  const metricsServer =
    metricsAddr && (await serveMetrics(metrics.registry, metricsAddr.port, metricsAddr.host));
  print(greeting(server.url, certDir, webhooks, existing.length));
  await stopped;
  await server.close();
  metricsServer?.close().closeAllConnections();
}
