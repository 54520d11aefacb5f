import type { WebhookEntry, WebhookType } from '../../k8s/webhook-configuration.js';
import { GUARD_ENTRY, GUARD_LABEL, PROBE_ENTRY, PROBE_LABEL } from '../../registration/names.js';
import { PROBE_PATH_PREFIX, PROBE_TIMEOUT_SECONDS } from '../probe.js';
import { clientConfigOf, type WebhookAddress } from '../../registration/webhook-address.js';
import { probeToken } from '../trust/publication.js';
import { GUARD_PATH, GUARD_RULES } from './guard.js';
import { ENTRY_DEFAULTS, type WebhookSpec, type Replacement } from './successors.js';

export interface Registration {
  readonly namespace: string;
  readonly caBundle: string;
  readonly probeTarget: WebhookAddress;
  /** Until there is one, the probe is registered alone. */
  readonly target: WebhookAddress | undefined;
  readonly successors: readonly Replacement[];
}

function probeTerms(namespace: string): WebhookSpec {
  return {
    ...ENTRY_DEFAULTS,
    name: PROBE_ENTRY,
    rules: [
      {
        operations: ['CREATE'],
        apiGroups: [''],
        apiVersions: ['v1'],
        resources: ['configmaps'],
        scope: 'Namespaced',
      },
    ],
    // Not a namespaceSelector: before Kubernetes 1.21 a namespace has no label with its name.
    objectSelector: { matchLabels: { [PROBE_LABEL]: namespace } },
    // So that the API server tells us why it could not call.
    failurePolicy: 'Fail',
    timeoutSeconds: PROBE_TIMEOUT_SECONDS,
    sideEffects: 'None',
  };
}

const GUARD_TERMS: WebhookSpec = {
  ...ENTRY_DEFAULTS,
  name: GUARD_ENTRY,
  rules: GUARD_RULES,
  objectSelector: { matchLabels: { [GUARD_LABEL]: 'true' } },
  // A broken install can still be deleted.
  failurePolicy: 'Ignore',
  timeoutSeconds: 5,
  sideEffects: 'None',
};

export function entriesOf(registration: Registration, type: WebhookType): WebhookEntry[] {
  const { namespace, caBundle, probeTarget, target, successors } = registration;
  const entry = (terms: WebhookSpec, at: WebhookAddress, path: string): WebhookEntry => ({
    ...terms,
    clientConfig: { ...clientConfigOf(at, namespace, path), caBundle },
  });
  const probe = entry(
    probeTerms(namespace),
    probeTarget,
    PROBE_PATH_PREFIX + probeToken(caBundle, probeTarget),
  );
  if (target === undefined) return type === 'validating' ? [probe] : [];
  const real = successors
    .filter(({ webhook }) => webhook.type === type)
    .map(({ webhook, terms }) => entry(terms, target, webhook.path));
  return type === 'validating' ? [...real, entry(GUARD_TERMS, target, GUARD_PATH), probe] : real;
}
