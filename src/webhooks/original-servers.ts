import type { OriginalServer } from './webhook.js';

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
