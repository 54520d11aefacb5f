import type { OriginalServer } from './family.js';

export const KS_CONTROLLER_MANAGER: OriginalServer = {
  name: 'ks-controller-manager',
  namespace: 'kubesphere-system',
  certificateSecret: 'ks-controller-manager-webhook-cert',
};

export const KUBEFED_WEBHOOK: OriginalServer = {
  name: 'kubefed-admission-webhook',
  namespace: 'kube-federation-system',
  certificateSecret: 'kubefed-admission-webhook-serving-cert',
};

// KubeSphere's chart registers each of its webhooks in one of these two ways.
export const FAIL_AFTER_30S = {
  server: KS_CONTROLLER_MANAGER,
  failurePolicy: 'Fail',
  timeoutSeconds: 30,
} as const;
export const IGNORE_AFTER_10S = {
  server: KS_CONTROLLER_MANAGER,
  failurePolicy: 'Ignore',
  timeoutSeconds: 10,
} as const;
