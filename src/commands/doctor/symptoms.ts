import type { EntryCause } from '../../registration/call-errors/causes.js';

/** What a failed call's text alone says is wrong. */
export const SYMPTOMS: Record<EntryCause, string> = {
  'ca-mismatch': 'The server presents a certificate that no CA in the caBundle signed.',
  'apiserver-proxy': 'kube-apiserver sends the call to its HTTPS_PROXY, so the pod never sees it.',
  unreachable:
    'The call gets no answer. The control plane may have no route to pods, or the server may hang.',
  'backend-down': 'Nothing accepts the connection.',
  leftover: 'The entry has outlived its Service.',
  'wrong-path': "The server does not serve the entry's path.",
  'cert-name': 'The server presents a certificate that lacks the name by which it is called.',
  'cert-dates': "By the API server's clock, the certificate has expired or is not valid yet.",
  unknown: 'The call fails, with a text that doctor does not know.',
};
