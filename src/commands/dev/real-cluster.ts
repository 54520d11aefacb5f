import { LEASE } from '../../k8s/resource.js';
import { CONFIGURATION_RESOURCE, WEBHOOK_TYPES } from '../../k8s/webhook-configuration.js';
import type { KubeClient } from '../../kube-client/client.js';
import { CannotRunError } from '../../output/errors.js';
import { CONFIGURATION_NAME, REPLICA_LABEL } from '../../registration/names.js';
import { replacementFor } from '../../registration/originals.js';
import { WEBHOOKS } from '../../webhooks/index.js';

/** What shows that people depend on this cluster, if anything does. */
async function signOfUse(client: KubeClient): Promise<string | undefined> {
  const all = {
    validating: await client.list(CONFIGURATION_RESOURCE.validating),
    mutating: await client.list(CONFIGURATION_RESOURCE.mutating),
  };
  const servers = WEBHOOKS.map(({ shipped }) => shipped.server.name);
  for (const type of WEBHOOK_TYPES) {
    for (const { metadata, webhooks = [] } of all[type]) {
      const { name } = metadata;
      if (name === CONFIGURATION_NAME) return 'ks-admission is installed';
      const isOriginal = webhooks.some(
        (webhook) =>
          replacementFor(type, name, webhook, all) ??
          servers.includes(webhook.clientConfig.service?.name ?? ''),
      );
      if (isOriginal) return `it has the original webhooks, in ${CONFIGURATION_RESOURCE[type].kind} ${name}`;
    }
  }
  // An install that has handed back has no webhook configuration, but its replicas still have Leases.
  const [replica] = await client.list(LEASE, { labelSelector: REPLICA_LABEL });
  return replica && `ks-admission is installed in namespace ${replica.metadata.namespace}`;
}

/** `dev` registers fail-closed webhooks on a laptop's address, which would lock a real cluster's users out. */
export async function refuseRealCluster(client: KubeClient): Promise<void> {
  const sign = await signOfUse(client);
  if (!sign) return;
  throw new CannotRunError(
    `dev will not register with ${client.address}: ${sign}. ` +
      'Give it the kubeconfig of a throwaway API server, or use "ks-admission install" for this cluster.',
  );
}
