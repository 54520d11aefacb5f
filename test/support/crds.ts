import { clusterScoped, qualifiedName, type ResourceType } from '../../src/k8s/resource.js';
import type { CustomResource } from '../../src/webhooks/family.js';
import { familiesNamed, FIRST_RELEASE_FAMILIES } from '../../src/webhooks/index.js';

const WORKSPACE = clusterScoped('tenant.kubesphere.io/v1alpha1', 'Workspace', 'workspaces');

export const resourcesOf = (...families: string[]): CustomResource[] =>
  familiesNamed(families).flatMap(({ resources }) => resources);

/** What a test cluster has by default. Each CRD slows its start, so a test asks for the others itself. */
export const CUSTOM_RESOURCES: ResourceType[] = [...resourcesOf(...FIRST_RELEASE_FAMILIES), WORKSPACE];

/** A CRD that takes any content, so that only the webhooks judge it. */
export function crdFor(
  type: CustomResource,
  openAPIV3Schema: object = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
) {
  const subresources = type.statusSubresource ? { status: {} } : {};
  return {
    metadata: { name: qualifiedName(type) },
    spec: {
      group: type.group,
      scope: type.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind: type.kind, plural: type.plural },
      versions: [...(type.otherVersions ?? []), type.version].map((name) => ({
        name,
        served: true,
        storage: name === type.version,
        subresources,
        schema: { openAPIV3Schema },
      })),
    },
  };
}

/** A CRD that calls a conversion webhook, by default as KubeSphere's installer ships it. */
export function convertedCrdFor(type: CustomResource, clientConfig: object = {}) {
  const crd = crdFor(type);
  const service = { name: 'ks-controller-manager', namespace: 'kubesphere-system', path: '/convert' };
  const webhook = {
    conversionReviewVersions: ['v1', 'v1beta1'],
    clientConfig: 'url' in clientConfig ? clientConfig : { service, ...clientConfig },
  };
  return { ...crd, spec: { ...crd.spec, conversion: { strategy: 'Webhook', webhook } } };
}
