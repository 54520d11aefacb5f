import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import manifest from '../../../package.json' with { type: 'json' };
import { REPAIR_KINDS } from '../../bootstrap/actions.js';
import type { Settings } from '../../bootstrap/observation.js';
import { PROBE_PATH_PREFIX, probeHandler } from '../../bootstrap/probe.js';
import { Replica } from '../../bootstrap/runtime/replica.js';
import { GUARD_PATH, guardHandler } from '../../bootstrap/takeover/guard.js';
import type { Original } from '../../registration/originals.js';
import { serviceTarget } from '../../registration/webhook-address.js';
import { mintAuthority } from '../../bootstrap/trust/authority.js';
import { CannotRunError } from '../../output/errors.js';
import type { KeyPair } from '../../pki/key-pair.js';
import { webhookRoutes, type Route } from '../../server/routes.js';
import { LiveCluster } from '../../webhooks/live/cluster.js';
import { webhooksOf } from '../../webhooks/index.js';
import type { ServeFlags } from '../../cli/commands/serve.js';
import { createLogger } from '../logger.js';
import { keepHeapSmall } from './memory.js';
import { untilStopped } from '../signals.js';
import { openCluster } from '../open-cluster.js';
import { startListener, type Listener } from './listener.js';

// Certificates count in whole seconds, and are renewed halfway.
const LEAST_CERT_SECONDS = 4;

function checkFlags({ certLifetime, caLifetime, settle, servicePort }: ServeFlags): void {
  if (certLifetime < LEAST_CERT_SECONDS)
    throw new CannotRunError(`--cert-lifetime must be ${LEAST_CERT_SECONDS} seconds or more.`);
  // A rotation has the last third of a CA's life, and must settle well within it.
  const leastCa = Math.max(6 * settle, 3 * LEAST_CERT_SECONDS);
  if (caLifetime < leastCa)
    throw new CannotRunError(
      `--ca-lifetime must be ${leastCa} seconds or more, to leave a rotation time to settle.`,
    );
  if (servicePort === 0) throw new CannotRunError('--service-port must be 1 to 65535.');
}

function settingsOf(flags: ServeFlags, namespace: string): Settings {
  const host = hostname()
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 63);
  return {
    // Random, since host-network pods share a host name and a restarted container keeps its own.
    name: `replica-${host}-${randomBytes(4).toString('hex')}`,
    namespace,
    release: manifest.version,
    target: flags.url ?? serviceTarget(flags.service, flags.servicePort),
    paths: webhooksOf(flags.webhooks).map(({ path }) => path),
    settleMs: flags.settle * 1000,
    lifetimes: { caMs: flags.caLifetime * 1000, certificateMs: flags.certLifetime * 1000 },
  };
}

function ownRoutes(namespace: string): Route[] {
  const guard = guardHandler(namespace);
  return [
    { id: 'probe', paths: [`${PROBE_PATH_PREFIX}*`], handlerFor: probeHandler },
    { id: 'guard', paths: [GUARD_PATH], handlerFor: () => guard },
  ];
}

function followOriginals(cluster: LiveCluster, flags: ServeFlags, originals: readonly Original[]): void {
  const namespacesOf = (family: string): string[] =>
    originals
      .filter(({ webhook }) => webhook.family === family)
      .flatMap(({ entry }) => entry.clientConfig.service?.namespace ?? []);
  const inUse = webhooksOf(flags.webhooks).filter(
    (webhook) =>
      webhook.registeredWithoutOriginal || originals.some((original) => original.webhook === webhook),
  );
  cluster.follow(
    inUse.map(({ family }) => family),
    namespacesOf,
  );
}

export async function serve(flags: ServeFlags): Promise<void> {
  checkFlags(flags);
  keepHeapSmall();
  const log = createLogger(flags.logLevel);
  const { client, namespace } = openCluster(flags);
  const settings = settingsOf(flags, namespace);
  const cluster = new LiveCluster({ client, namespace, log }, flags);
  const unsyncedReason = (): string | undefined =>
    cluster.caches().find((cache) => cache.unsyncedReason)?.unsyncedReason;

  // Only the start waits for the caches: one that begins later must not take every replica out of the Service.
  let started = false;
  const unreadyReason = (): string | undefined => {
    const reason = replica.unreadyReason ?? (started ? undefined : unsyncedReason());
    started ||= reason === undefined;
    return reason;
  };

  let listener: Listener | undefined;
  const onKeyPair = async (keyPair: KeyPair): Promise<void> => {
    if (listener) return listener.setKeyPair(keyPair);
    const routes = [...webhookRoutes(flags.webhooks, cluster), ...ownRoutes(namespace)];
    const sources = {
      caches: () => [...cluster.caches(), ...replica.caches],
      caExpiry: () => replica.caExpiry,
      probeSucceeded: () => replica.prober.succeeded,
    };
    const options = { routes, keyPair, log, unreadyReason, sources, repairKinds: REPAIR_KINDS };
    listener = await startListener(flags, options).catch((error: Error) => {
      throw new CannotRunError(error.message);
    });
  };

  const replica: Replica = new Replica({
    client,
    settings,
    log,
    daemonSet: flags.daemonset,
    unsyncedReason,
    onKeyPair,
    // A throwaway certificate, so that /healthz answers and /readyz says what we are waiting for.
    onStalled: async () =>
      void (listener ?? (await onKeyPair(await mintAuthority(settings.lifetimes, Date.now())))),
    onOriginals: (originals) => followOriginals(cluster, flags, originals),
    onRepair: (kind) => listener?.metrics.countRepair(kind),
  });

  log.info(
    { release: settings.release, namespace, target: settings.target, apiServer: client.address },
    'starting',
  );
  const running = replica.run();
  try {
    const signal = await Promise.race([untilStopped(), running]);
    log.info({ signal }, 'stopping');
  } finally {
    replica.stop();
    const closing = listener?.close();
    await running.catch(() => undefined);
    await (closing ?? listener?.close());
    cluster.follow([]);
    await replica.leave();
    client.close();
  }
}
