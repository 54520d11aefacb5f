import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// Not the package's index, which loads a client for every API group.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { CannotRunError, messageOf } from '../output/errors.js';
import { readKubeconfigFile } from './kubeconfig-file.js';

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Overrides the API server's address. */
  readonly master?: string;
}

function unusable(cause: string): CannotRunError {
  return new CannotRunError(`no usable kubeconfig: ${cause}. Name one with --kubeconfig or KUBECONFIG.`);
}

function readKubeconfig(file: string): KubeConfig {
  try {
    return readKubeconfigFile(file);
  } catch (error) {
    throw unusable(`${file}: ${messageOf(error)}`);
  }
}

/** As kubectl merges them: the first file that defines a name, or a current context, wins. */
function merge(configs: KubeConfig[]): KubeConfig {
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap((config) => config.clusters),
    users: configs.flatMap((config) => config.users),
    contexts: configs.flatMap((config) => config.contexts),
    currentContext: configs.find((config) => config.currentContext)?.currentContext ?? '',
  });
  return merged;
}

function findKubeconfig(explicit: string | undefined): KubeConfig {
  if (explicit) return readKubeconfig(explicit);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length) return merge(files.map(readKubeconfig));
  if (!KUBERNETES_SERVICE_HOST || !existsSync(join(SERVICE_ACCOUNT_DIR, 'token'))) {
    throw unusable(`${candidates.join(', ')} does not exist, and there is no ServiceAccount token`);
  }
  const inCluster = new KubeConfig();
  inCluster.loadFromCluster();
  return inCluster;
}

export function loadKubeconfig({ kubeconfig, context, master }: KubeconfigChoice): KubeConfig {
  const config = findKubeconfig(kubeconfig);
  if (context) config.setCurrentContext(context);
  const name = config.getCurrentContext();
  if (!name) throw unusable('it has no current context, and --context names none');
  if (!config.getContextObject(name)) throw unusable(`it has no context "${name}"`);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw unusable(`context "${name}" names no cluster that it defines`);
  if (master) Object.assign(cluster, { server: master });
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw unusable(`the server of context "${name}" is not an http or https URL`);
  }
  // The library applies the cluster's CA only when the context has a user.
  if (!config.getCurrentUser()) config.addUser({ name: config.getContextObject(name)?.user ?? '' });
  return config;
}

export function podNamespace(): string | undefined {
  const file = join(SERVICE_ACCOUNT_DIR, 'namespace');
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
