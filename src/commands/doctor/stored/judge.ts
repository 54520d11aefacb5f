import { judge } from '../../../admission/judge.js';
import { requestFor } from '../../../admission/request-for.js';
import type { Verdict } from '../../../admission/verdict.js';
import type { KubeObject, ResourceType } from '../../../k8s/resource.js';
import type { WebhookType } from '../../../k8s/webhook-configuration.js';
import type { ClusterView } from '../../../webhooks/cluster-view.js';
import { WEBHOOKS } from '../../../webhooks/index.js';
import type { Webhook } from '../../../webhooks/family.js';

export function webhookFor(resource: ResourceType, type: WebhookType): Webhook {
  const webhook = WEBHOOKS.find((candidate) => candidate.resource === resource && candidate.type === type);
  if (!webhook) throw new Error(`there is no ${type} webhook for ${resource.kind}`);
  return webhook;
}

export async function judgeCreation(
  webhook: Webhook,
  object: KubeObject,
  cluster: ClusterView,
): Promise<Verdict> {
  const creation = requestFor(webhook.resource, { operation: 'CREATE', object, dryRun: true });
  return judge((request) => (webhook.reviewWithoutNetwork ?? webhook.review)(request, cluster), creation);
}

/** Why the object would be denied if it were created now. */
export async function objectionTo(
  type: ResourceType,
  object: KubeObject,
  cluster: ClusterView,
): Promise<string | undefined> {
  const verdict = await judgeCreation(webhookFor(type, 'validating'), object, cluster);
  if (verdict.allowed) return undefined;
  // A fault of ours says nothing about the object.
  if (verdict.code >= 500) throw new Error(verdict.message);
  return verdict.message;
}
