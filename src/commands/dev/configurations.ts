// The objects that `dev` creates in a local API server: webhook configurations and CRDs.
import { shippedSpec } from '../../bootstrap/takeover/replacements.js';
import { apiVersionOf, CONFIG_MAP, qualifiedName, type KubeObject } from '../../k8s/resource.js';
import {
  CONFIGURATION_RESOURCE,
  ruleFor,
  type ClientConfig,
  type WebhookConfiguration,
  type WebhookEntry,
  type WebhookType,
} from '../../k8s/webhook-configuration.js';
import type { CustomResource } from '../../webhooks/family.js';
import { webhooksOf, type FamilyName } from '../../webhooks/index.js';

export const DEV_CONFIGURATION = 'ks-admission-dev';
/** This label marks what `dev` made. It changes no CRD without it. */
export const DEV_LABEL = 'ks-admission/dev';

const ANY_OBJECT = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** How an API server reaches the dev server. */
export interface DevAddress {
  readonly url: string;
  /** The CA to trust, in PEM. */
  readonly ca: string;
}

export function clientConfigFor({ url, ca }: DevAddress, path: string): ClientConfig {
  return { url: url + path, caBundle: Buffer.from(ca).toString('base64') };
}

/**
 * The families' webhooks as the originals' charts register them, except that all fail closed: a test must not
 * pass because the server could not be reached.
 */
export function configurationFor(
  type: WebhookType,
  families: readonly FamilyName[],
  address: DevAddress,
): Required<WebhookConfiguration> {
  const resource = CONFIGURATION_RESOURCE[type];
  return {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: { name: DEV_CONFIGURATION },
    webhooks: webhooksOf(families)
      .filter((webhook) => webhook.type === type)
      .map((webhook) => ({
        ...shippedSpec(webhook),
        failurePolicy: 'Fail',
        clientConfig: clientConfigFor(address, webhook.path),
      })),
  };
}

export function probeWebhook(clientConfig: ClientConfig): WebhookEntry {
  return {
    name: 'probe.dev.ks-admission.internal',
    clientConfig,
    rules: [ruleFor(CONFIG_MAP, ['CREATE'])],
    objectSelector: { matchLabels: { [DEV_LABEL]: 'probe' } },
    failurePolicy: 'Fail',
    timeoutSeconds: 5,
    sideEffects: 'None',
    admissionReviewVersions: ['v1', 'v1beta1'],
  };
}

/** The CRD takes any content, so only the webhooks judge it. */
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
