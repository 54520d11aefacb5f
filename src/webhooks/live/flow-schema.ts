// A User or Pod create holds a seat of its priority level while we write a Lease or a quota for it. If our
// calls shared that level, as ServiceAccounts do by default, a burst of creates would starve them.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  apiVersionOf,
  CLUSTER_ROLE,
  clusterScoped,
  type KubeObject,
  type ResourceType,
} from '../../k8s/resource.js';
import { hasStatus, ignoreNotFound, type CallOptions, type KubeClient } from '../../kube-client/client.js';
import { messageOf } from '../../output/errors.js';
import { ThrottledLog } from '../../output/throttled-log.js';
import type { LiveContext } from './part.js';

// The name of the FlowSchema, and of the ServiceAccount and the ClusterRole that every installation has.
const NAME = 'ks-admission';
const GROUP = 'flowcontrol.apiserver.k8s.io';
const RETRY_MS = 10_000;
const RECHECK_MS = 600_000;

type ApiGroup = { preferredVersion: { groupVersion: string } };

/** Asks discovery, because no one version of FlowSchema is served from 1.20 to 1.34. Before 1.20 there is none. */
export async function flowSchemaType(
  client: KubeClient,
  call?: CallOptions,
): Promise<ResourceType | undefined> {
  const group = await client.request<ApiGroup>('GET', `/apis/${GROUP}`, call).catch(ignoreNotFound);
  return group && clusterScoped(group.preferredVersion.groupVersion, 'FlowSchema', 'flowschemas');
}

function flowSchema(namespace: string, uid = ''): KubeObject & { spec: object } {
  // The garbage collector deletes the FlowSchema with its owner, however ks-admission is uninstalled.
  const owner = { apiVersion: apiVersionOf(CLUSTER_ROLE), kind: CLUSTER_ROLE.kind, name: NAME, uid };
  const metadata = { name: NAME, labels: { 'app.kubernetes.io/name': NAME }, ownerReferences: [owner] };
  const everything = {
    verbs: ['*'],
    apiGroups: ['*'],
    resources: ['*'],
    namespaces: ['*'],
    clusterScope: true,
  };
  return {
    metadata,
    spec: {
      priorityLevelConfiguration: { name: 'workload-high' },
      // This comes before the built-in `service-accounts`, at 9000, and after an administrator's default of 1000.
      matchingPrecedence: 2000,
      distinguisherMethod: { type: 'ByUser' },
      rules: [
        {
          subjects: [{ kind: 'ServiceAccount', serviceAccount: { namespace, name: NAME } }],
          resourceRules: [everything],
        },
      ],
    },
  };
}

/** Creates the FlowSchema if it is missing, until `signal` aborts. One that exists is left as it is. */
export async function keepFlowSchema(
  { client, log, namespace }: LiveContext,
  signal: AbortSignal,
): Promise<void> {
  const failures = new ThrottledLog(log, Infinity);
  while (!signal.aborted) {
    let delay = RECHECK_MS;
    try {
      const type = await flowSchemaType(client, { signal });
      // Without the ClusterRole, ks-admission is not installed here, and nothing would remove the FlowSchema.
      const owner = type && (await client.get(CLUSTER_ROLE, NAME, undefined, { signal }));
      if (type && owner) {
        await client.createByName(type, flowSchema(namespace, owner.metadata.uid), { signal });
        log.info(`created FlowSchema ${NAME}`);
      }
    } catch (error) {
      if (!hasStatus(error, 409)) delay = RETRY_MS;
      // Other failures are outages, which the caches report.
      if (hasStatus(error, 400, 403, 422, 500)) {
        const message = `cannot create FlowSchema ${NAME}, so a burst of creates may be throttled`;
        failures.warn('refused', { cause: messageOf(error) }, message);
        delay = 6 * RETRY_MS;
      }
    }
    await sleep(delay, undefined, { signal, ref: false }).catch(() => undefined);
  }
}
