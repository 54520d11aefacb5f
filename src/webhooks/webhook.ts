import type { AdmissionRequest } from '../admission/request.js';
import type { Verdict } from '../admission/verdict.js';
import type { ResourceType } from '../formats/resource.js';
import type { WebhookType } from '../formats/webhook-configuration.js';
import type { ClusterView } from './cluster-view.js';
import type { Family } from './families.js';

/** The server that we replace, as its chart installs it. */
export interface OriginalServer {
  /** Of both its Service and its Deployment. */
  readonly name: string;
  readonly namespace: string;
  readonly certificateSecret: string;
}

/** What the ServiceAccount must be allowed, cluster-wide. */
export interface Access {
  readonly type: ResourceType;
  readonly subresource?: string;
  readonly verbs: readonly string[];
  readonly names?: readonly string[];
}

export interface Webhook {
  /** Names it in logs and metrics. */
  readonly id: string;
  readonly family: Family;
  readonly type: WebhookType;
  readonly path: string;
  /** Where older releases of the original served it. */
  readonly legacyPaths: readonly string[];
  readonly resource: ResourceType;
  readonly subresources: readonly string[];
  readonly operations: readonly string[];
  /** The chart's configuration and entry. */
  readonly shipped: {
    readonly server: OriginalServer;
    readonly configuration: string;
    readonly entry: string;
    readonly failurePolicy: 'Fail' | 'Ignore';
    readonly timeoutSeconds: number;
  };
  readonly registeredWithoutOriginal: boolean;
  readonly sideEffects: 'None' | 'NoneOnDryRun';
  readonly access: readonly Access[];
  readonly review: (request: AdmissionRequest, cluster: ClusterView) => Verdict | Promise<Verdict>;
}
