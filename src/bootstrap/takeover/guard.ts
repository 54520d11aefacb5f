import { ADMIT, deny, type Handler } from '../../admission/verdict.js';
import type { Rule } from '../../k8s/webhook-configuration.js';
import { shellWord } from '../../output/text.js';

export const GUARD_PATH = '/guard';

// There is no wildcard, because Endpoints inherit a Service's labels and their controller must be free to delete them.
const GUARDED: Record<string, string[]> = {
  '': ['configmaps', 'namespaces', 'serviceaccounts', 'services'],
  apps: ['daemonsets', 'deployments'],
  'flowcontrol.apiserver.k8s.io': ['flowschemas'],
  policy: ['poddisruptionbudgets'],
  'rbac.authorization.k8s.io': ['clusterrolebindings', 'clusterroles', 'rolebindings', 'roles'],
  'scheduling.k8s.io': ['priorityclasses'],
};

export const GUARD_RULES: Rule[] = Object.entries(GUARDED).map(([group, resources]) => ({
  operations: ['DELETE'],
  apiGroups: [group],
  apiVersions: ['*'],
  resources,
  scope: '*',
}));

export function guardHandler(namespace: string): Handler {
  const refusal = deny(
    403,
    "ks-admission answers this cluster's KubeSphere and KubeFed webhooks, and deleting it now would lock every " +
      `user out. Run "ks-admission hand-back --namespace ${shellWord(namespace)}" first.`,
  );
  return (request) => (request.operation === 'DELETE' ? refusal : ADMIT);
}
