import { apiVersionOf } from '../../k8s/resource.js';
import {
  CONFIGURATION_RESOURCE,
  type ClientConfig,
  type WebhookConfiguration,
  type WebhookType,
} from '../../k8s/webhook-configuration.js';
import { shippedSpec } from '../../bootstrap/takeover/replacements.js';
import { webhooksOf, type FamilyName } from '../../webhooks/index.js';

export const DEV_CONFIGURATION = 'ks-admission-dev';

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
