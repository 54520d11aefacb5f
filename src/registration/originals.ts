import { pathOf, WEBHOOK_TYPES, type WebhookEntry, type WebhookType } from '../k8s/webhook-configuration.js';
import { webhookAt } from '../webhooks/index.js';
import type { Webhook } from '../webhooks/family.js';
import { otherConfigurations, type Configurations } from './configurations.js';

/** An entry of KubeSphere's or KubeFed's that one of our webhooks can stand in for. */
export interface Original {
  readonly webhook: Webhook;
  readonly configuration: string;
  readonly entry: WebhookEntry;
}

function replacementFor(type: WebhookType, configuration: string, entry: WebhookEntry): Webhook | undefined {
  const webhook = webhookAt(pathOf(entry));
  if (webhook?.type !== type) return undefined;
  // The path alone is not enough: other software serves /persistentvolumeclaims too.
  const { service } = entry.clientConfig;
  const { server, configuration: shippedName } = webhook.shipped;
  const isOriginal = service
    ? service.name === server.name
    : `${configuration}-`.startsWith(`${shippedName}-`);
  return isOriginal ? webhook : undefined;
}

export function originalsIn(all: Configurations): Original[] {
  return WEBHOOK_TYPES.flatMap((type) =>
    otherConfigurations(all, type).flatMap(({ metadata: { name }, webhooks = [] }) =>
      webhooks.flatMap((entry) => {
        const webhook = replacementFor(type, name, entry);
        return webhook ? [{ webhook, configuration: name, entry }] : [];
      }),
    ),
  );
}
