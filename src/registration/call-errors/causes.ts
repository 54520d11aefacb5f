/** Why a call from the API server to a webhook fails. */
export type CallCause =
  | 'ca-mismatch'
  | 'apiserver-proxy'
  | 'unreachable'
  | 'backend-down'
  | 'leftover'
  | 'wrong-path'
  | 'cert-name'
  | 'cert-dates';

/** `unknown` is a failed call whose text fits no other cause. */
export type EntryCause = CallCause | 'unknown';

export type Cause = EntryCause | 'muted-without-successor' | 'invalid-stored-object' | 'duplicate-email';

/** The likely cause and the cure, in words that hold for any webhook server, ks-admission included. */
export const EXPLANATIONS: Record<CallCause, string> = {
  'ca-mismatch':
    "The certificate that answered was not signed by a CA in the entry's caBundle. Check that the address leads to the right server, and that it has loaded its current certificate.",
  'apiserver-proxy':
    'kube-apiserver seems to send the call through its HTTPS_PROXY. Add .svc to NO_PROXY on each API server, or use the loopback deployment.',
  unreachable:
    "The API server got no answer, most often because the control plane has no route to pods. Open the pod's port in the firewall, set --enable-aggregator-routing, or use a host-network deployment.",
  'backend-down':
    "Nothing accepted the connection. Check that a pod is ready, and that the Service's selector and port lead to it.",
  leftover:
    'The entry calls a Service that does not exist. Create the Service, or back the entry up and remove it.',
  'wrong-path':
    "The server that answered does not serve the entry's path. Check that the address leads to the right server, and that the entry is not left from another version.",
  'cert-name':
    'The certificate that answered does not list the name that the API server called. Check that the address leads to the right server, and that its certificate has that name as a SAN.',
  'cert-dates':
    "By the API server's clock, the certificate has expired or is not valid yet. Compare the nodes' clocks, and renew the certificate if they agree.",
};
