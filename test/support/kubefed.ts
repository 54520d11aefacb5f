import jsonPatch from 'fast-json-patch';
import { judge } from '../../src/admission/verdict.js';
import { requestFor } from '../../src/admission/request.js';
import { OfflineCluster } from '../../src/webhooks/offline.js';
import type { KubeFedVersion } from '../../src/webhooks/kubefed/versions.js';
import { webhookAt } from '../../src/webhooks/index.js';

function reviewerAt(path: string) {
  const { review, resource } = webhookAt(path)!;
  return (object: unknown, kubefedVersion?: KubeFedVersion, write?: object): any =>
    judge(
      (request) => review(request, new OfflineCluster([], { kubefedVersion })),
      requestFor(resource, { operation: 'CREATE', object, ...write }),
    );
}

export const validateTypeConfig = reviewerAt('/validate-federatedtypeconfigs');
export const validateCluster = reviewerAt('/validate-kubefedcluster');
export const validateConfig = reviewerAt('/validate-kubefedconfig');
export const defaultConfig = reviewerAt('/default-kubefedconfig');

/** A copy of a KubeFedConfig as it would be stored. Throws if it is denied, or if the patch does not apply. */
export function defaulted(object: object, version?: KubeFedVersion) {
  const verdict = defaultConfig(object, version);
  if (!verdict.allowed) throw new Error(verdict.message);
  const [copy, patch] = JSON.parse(JSON.stringify([object, verdict.patch ?? []]));
  return jsonPatch.applyPatch<any>(copy, patch, true).newDocument;
}

/** KubeFed's own webhook, as its chart deploys it. */
export function webhookDeployment(image: string, namespace = 'kube-federation-system') {
  const labels = { app: 'webhook' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'admission-webhook', image }] } };
  return {
    metadata: { name: 'kubefed-admission-webhook', namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}
