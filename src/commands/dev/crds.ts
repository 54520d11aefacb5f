// Small CRDs for a local API server. They take any content, so only the webhooks judge it.
import { CRD } from '../../k8s/builtin-resources.js';
import { qualifiedName, type KubeObject } from '../../k8s/resource.js';
import type { ClientConfig } from '../../k8s/webhook-configuration.js';
import type { KubeClient } from '../../kube-client/client.js';
import { resourcePath } from '../../kube-client/paths.js';
import type { CustomResource } from '../../webhooks/family.js';

/** This label marks what `dev` made. It changes no CRD without it. */
export const DEV_LABEL = 'ks-admission/dev';

const ANY_OBJECT = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

export function crdFor(type: CustomResource): KubeObject & { spec: object } {
  return {
    metadata: { name: qualifiedName(type), labels: { [DEV_LABEL]: 'true' } },
    spec: {
      group: type.group,
      scope: type.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind: type.kind, plural: type.plural },
      versions: [...(type.otherVersions ?? []), type.version].map((name) => ({
        name,
        served: true,
        storage: name === type.version,
        subresources: type.statusSubresource ? { status: {} } : {},
        schema: { openAPIV3Schema: ANY_OBJECT },
      })),
    },
  };
}

/** Points a CRD's conversion at `clientConfig`, or without one turns the webhook off. */
export async function setConversion(
  client: KubeClient,
  name: string,
  clientConfig?: ClientConfig,
): Promise<void> {
  const conversion = clientConfig
    ? { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1', 'v1beta1'] } }
    : { strategy: 'None', webhook: null };
  await client.request('PATCH', resourcePath(CRD, { name }), {
    contentType: 'application/merge-patch+json',
    body: { spec: { conversion } },
  });
}
