import { messageOf } from '../../../output/errors.js';
import { qualifiedName } from '../../../k8s/resource.js';
import { hasStatus } from '../../../kube-client/api-error.js';
import type { KubeClient } from '../../../kube-client/client.js';
import { resourcePath } from '../../../kube-client/paths.js';
import type { Write } from './writes.js';

// The API server gives a write 34 s, and an entry up to 30 s of them.
const OPTIONS = { query: { dryRun: 'All' }, timeoutMs: 45_000 };

/** Sends a write as a dry run. Gives the error's text, or undefined if every webhook let it pass. */
export async function dryRun(client: KubeClient, write: Write): Promise<string | undefined> {
  const { type, name, namespace, labels, spec } = write;
  try {
    if (write.operation === 'CREATE') {
      const object = { metadata: { name, namespace, labels }, spec };
      await client.create(type, object, OPTIONS);
    } else {
      const patch = { ...OPTIONS, body: {}, contentType: 'application/merge-patch+json' };
      await client.request('PATCH', resourcePath(type, { name, namespace }), patch);
    }
    return undefined;
  } catch (error) {
    const message = messageOf(error);
    // Storage reports a taken name only after the webhooks have admitted the object.
    if (hasStatus(error, 409) && message.startsWith(`${qualifiedName(type)} "${name}" already exists`)) {
      return undefined;
    }
    const lacksCrd = hasStatus(error, 404) && /^(404|the server could not find)/.test(message);
    return lacksCrd ? `the cluster has no ${qualifiedName(type)}, so nothing calls this entry` : message;
  }
}
