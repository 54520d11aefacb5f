import { isIPv6 } from 'node:net';
import { pino } from 'pino';
import type { KubeObject } from '../../k8s/resource.js';
import { inNamespace, typeOf } from '../review/api-server.js';
import type { Refusal } from '../../server/refusals.js';
import { webhookRoutes, type ReviewRecord } from '../../server/routes.js';
import { createServer } from '../../server/server.js';
import type { RuleSettings } from '../../webhooks/cluster-view.js';
import { OfflineCluster } from '../../webhooks/offline/cluster.js';
import { FAMILY_NAMES, type FamilyName } from '../../webhooks/index.js';
import { CertFolder, memoryStore } from './cert-folder.js';
import { ensureCertificates } from './certificates.js';

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '::1'];
const EVERY_ADDRESS = ['0.0.0.0', '::', ''];

export interface DevServerOptions extends RuleSettings {
  /** A free one unless given. */
  readonly port?: number;
  /** 127.0.0.1 unless given. */
  readonly host?: string;
  /** Where the CA and certificate are kept and reused. With none, they are made afresh in memory. */
  readonly certDir?: string;
  /** The objects that stand for the cluster. */
  readonly existing?: Iterable<KubeObject>;
  /** All unless given. */
  readonly families?: readonly FamilyName[];
  readonly onReview?: (record: ReviewRecord) => void;
  /** For calls that get an HTTP error in place of a verdict. */
  readonly onRefusal?: (refusal: Refusal) => void;
  /** Says what was written or moved in `certDir`. */
  readonly onCertDirChange?: (notice: string) => void;
}

export interface DevServer {
  /** Such as `https://127.0.0.1:8443`. A webhook's path goes after it. */
  readonly url: string;
  readonly port: number;
  /** The CA to trust, in PEM. */
  readonly ca: string;
  /** Finishes the reviews in flight. */
  close(): Promise<void>;
}

function asStored(object: KubeObject): KubeObject {
  const type = typeOf(object);
  return type ? inNamespace(type, object) : object;
}

/** The webhooks over HTTPS, with no cluster. */
export async function startDevServer(options: DevServerOptions = {}): Promise<DevServer> {
  const { host = '127.0.0.1', certDir, onReview, onRefusal } = options;
  const reachedAt = EVERY_ADDRESS.includes(host) ? '127.0.0.1' : host;
  const cluster = new OfflineCluster([...(options.existing ?? [])].map(asStored), options);
  const store = certDir === undefined ? memoryStore() : new CertFolder(certDir, options.onCertDirChange);
  const { ca, keyPair } = await ensureCertificates(store, [...new Set([...LOOPBACK_NAMES, reachedAt])]);
  const routes = webhookRoutes(options.families ?? FAMILY_NAMES, cluster);
  const server = createServer({ routes, keyPair, onReview, onRefusal, log: pino({ enabled: false }) });
  const port = await server.listen(options.port ?? 0, host);
  const url = `https://${isIPv6(reachedAt) ? `[${reachedAt}]` : reachedAt}:${port}`;
  return { url, port, ca, close: () => server.close() };
}
