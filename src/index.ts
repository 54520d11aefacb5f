// The package's promise to Node test suites. Its types name nothing from inside, nor from a dependency.
import { describeType, isJsonObject } from './k8s/json.js';
import { plainKubeObject } from './input/manifests/kube-object.js';
import { Reviewer } from './commands/review/reviewer.js';
import { EMAIL_MATCHES } from './webhooks/users/directory.js';
import type { RuleSettings } from './webhooks/cluster-view.js';
import type { KubeObject } from './k8s/resource.js';
import { DEFAULT_KUBEFED_VERSION, parseKubeFedVersion } from './webhooks/kubefed/versions.js';

export interface ClusterOptions {
  /** The Kubernetes objects that the cluster already has, status included. */
  readonly existing?: readonly object[];
  /** Whose rules apply, `0.3` to `0.10`. The default is `0.8`. */
  readonly kubefedVersion?: string;
  /** Whether addresses collide byte for byte, which is the default, or by mailbox in any letter case. */
  readonly emailMatch?: 'exact' | 'mailbox';
}

export interface ReviewResult {
  /** True unless it is denied. */
  readonly allowed: boolean;
  /** `skipped` means that no webhook is called for this write. */
  readonly verdict: 'admitted' | 'denied' | 'skipped';
  /** Of a denial. */
  readonly code?: number;
  /** Of a denial. */
  readonly message?: string;
  readonly warnings: readonly string[];
  /** A copy of the object, with the webhooks' defaults. */
  readonly object: Record<string, unknown>;
}

export interface DevServerOptions extends ClusterOptions {
  /** A free one unless given. */
  readonly port?: number;
}

export interface DevServer {
  /** Such as `https://127.0.0.1:41234`. A webhook's path goes after it. */
  readonly url: string;
  readonly port: number;
  /** The CA to trust, in PEM. */
  readonly ca: string;
  /** Resolves once the reviews in flight have their answers. */
  close(): Promise<void>;
}

const CLUSTER_OPTIONS = ['existing', 'kubefedVersion', 'emailMatch'];

/** A misspelt `existing` would else let a test pass against an empty cluster. */
function checkNames(options: unknown, known: readonly string[]): void {
  if (!isJsonObject(options))
    throw new TypeError(`options: expected an object, got ${describeType(options)}`);
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) throw new TypeError(`options: "${stray}" is none of ${known.join(', ')}`);
}

function settingsOf(options: ClusterOptions): RuleSettings & { existing: KubeObject[] } {
  const { existing = [], emailMatch = 'exact' } = options;
  const kubefedVersion = parseKubeFedVersion(options.kubefedVersion ?? DEFAULT_KUBEFED_VERSION);
  if (!kubefedVersion) throw new TypeError('kubefedVersion: expected a version from 0.3 to 0.10');
  if (!EMAIL_MATCHES.includes(emailMatch))
    throw new TypeError(`emailMatch: expected ${EMAIL_MATCHES.join(' or ')}`);
  if (!Array.isArray(existing))
    throw new TypeError(`existing: expected an array, got ${describeType(existing)}`);
  const objects = existing.map((object, index) => plainKubeObject(object, `existing[${index}]`));
  return { kubefedVersion, emailMatch, existing: objects };
}

/** Says what `kubectl apply` of this object would meet. It is an update if `existing` has the object too. */
export async function reviewObject(object: object, options: ClusterOptions = {}): Promise<ReviewResult> {
  checkNames(options, CLUSTER_OPTIONS);
  const settings = settingsOf(options);
  const review = await new Reviewer(settings.existing, settings).review(plainKubeObject(object, 'object'));
  const { verdict, denial, warnings } = review;
  const refusal = denial && { code: denial.code, message: denial.message };
  return { allowed: !denial, verdict, ...refusal, warnings, object: { ...review.object } };
}

/** Serves every webhook over HTTPS on 127.0.0.1, under a new CA. It writes no file and logs nothing. */
export async function startDevServer(options: DevServerOptions = {}): Promise<DevServer> {
  checkNames(options, [...CLUSTER_OPTIONS, 'port']);
  const settings = settingsOf(options);
  const { port = 0 } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw new TypeError('port: expected a number from 0 to 65535');
  }
  const dev = await import('./commands/dev/server.js');
  return dev.startDevServer({ ...settings, port }).catch((error: Error) => {
    // The wrapper's advice names flags. Node's own error has the code that callers test for.
    throw error.cause instanceof Error ? error.cause : error;
  });
}
