import { CONFIGURATION_RESOURCE } from '../../src/k8s/webhook-configuration.js';
import { WEBHOOKS } from '../../src/webhooks/index.js';

export const webhookNamed = (id: string) => WEBHOOKS.find((webhook) => webhook.id === id)!;

/** An entry as the original's chart registers it. */
export function originalEntry(id: string, overrides: Record<string, any> = {}) {
  const { shipped, resource, operations, path } = webhookNamed(id);
  const { service, ...rest } = overrides;
  return {
    name: shipped.entry,
    clientConfig: {
      service: { name: shipped.server.name, namespace: shipped.server.namespace, path, ...service },
    },
    rules: [
      {
        operations: [...operations],
        apiGroups: [resource.group],
        apiVersions: [resource.version],
        resources: [resource.plural],
      },
    ],
    failurePolicy: shipped.failurePolicy,
    timeoutSeconds: shipped.timeoutSeconds,
    sideEffects: 'None',
    admissionReviewVersions: ['v1beta1'],
    objectSelector: {},
    ...rest,
  };
}

export function originalConfiguration(
  id: string,
  webhooks = [originalEntry(id)],
  name = webhookNamed(id).shipped.configuration,
) {
  return { metadata: { name }, webhooks };
}

export const registerOriginal = ({ client }, ...args: Parameters<typeof originalConfiguration>) =>
  client.create(CONFIGURATION_RESOURCE[webhookNamed(args[0]).type], originalConfiguration(...args));
