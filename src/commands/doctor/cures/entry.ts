import type { EntryCause } from '../../../registration/call-errors/causes.js';
import { shellWord } from '../../../output/terminal.js';
import type { WebhookType } from '../../../k8s/webhook-configuration.js';
import type { CertificateCheck } from '../checks/certificate.js';
import { originalServerNamed } from '../entries.js';
import type { Step } from '../finding.js';
import type { ObjectName, Shell } from './shell.js';

/** The entry to cure. A log shows less of it than a cluster does. */
export interface DiagnosedWebhook {
  readonly name: string;
  readonly registration?: { readonly type: WebhookType; readonly configuration: string };
  readonly service?: { readonly namespace: string; readonly name: string };
  readonly certificate?: CertificateCheck;
  /** For an entry of ks-admission: the namespace of its install. */
  readonly owner?: string;
  /** Whether ks-admission serves its path. */
  readonly replaceable: boolean;
}

type Cure = (patient: DiagnosedWebhook, shell: Shell) => Step[];

function configurationOf({ registration }: DiagnosedWebhook): ObjectName | undefined {
  return (
    registration && { resource: `${registration.type}webhookconfiguration`, name: registration.configuration }
  );
}

const remove: Cure = (patient, shell) => {
  const advice = 'Back up the configuration, and remove the entry. Its writes then go unchecked.';
  const object = configurationOf(patient);
  if (!object) return [{ advice }];
  // By name, since a position would be wrong once another entry has been removed.
  const patch = JSON.stringify({ webhooks: [{ name: patient.name, $patch: 'delete' }] });
  return [{ advice, command: shell.afterBackup(object, shell.on(object, 'patch', '-p', patch)) }];
};

function restart(advice: string, { service }: DiagnosedWebhook, shell: Shell): Step {
  if (!service || !originalServerNamed(service.name)) return { advice };
  return { advice, command: shell.on({ resource: 'deployment', ...service }, 'rollout restart') };
}

const trust: Cure = (patient, shell) => {
  const secret = patient.certificate?.secret;
  const object = configurationOf(patient);
  if (secret?.matches) return [restart('Restart the pod, so that it loads the Secret.', patient, shell)];
  if (!secret || !object) {
    const advice =
      "If the caBundle holds the CA of the certificate in the pod's Secret, restart the pod. If not, put that CA in the caBundle. The name that the error quotes is the CA's subject, not a Secret.";
    return [restart(advice, patient, shell)];
  }
  const source = { resource: 'secret', name: secret.name, namespace: secret.namespace };
  const read = shell.on(source, 'get', '-o', `jsonpath={.data.${secret.bundleKey.replace('.', '\\.')}}`);
  const opening = `{"webhooks":[{"name":${JSON.stringify(patient.name)},"clientConfig":{"caBundle":"`;
  const patch = `${shell.on(object, 'patch', '-p')} ${shellWord(opening)}"$ca"'"}}]}'`;
  return [
    {
      advice: `Copy the Secret's ${secret.bundleKey} into the caBundle.`,
      command: `ca=$(${read}) && ${shell.afterBackup(object, patch)}`,
    },
    restart('Then restart the pod, in case it serves an older certificate.', patient, shell),
  ];
};

function lookAtPods(advice: string): Cure {
  return ({ service, owner }, shell) => {
    const namespace = service?.namespace ?? owner;
    if (namespace === undefined) return [{ advice }];
    return [{ advice, command: shell.kubectl(`--namespace=${namespace}`, 'get', 'pods', '-o', 'wide') }];
  };
}

/** A pod that has not loaded a sound Secret needs only a restart. */
function reissue(advice: string): Cure {
  return (patient, shell) => {
    const { secret, faults } = patient.certificate ?? {};
    if (!secret || faults?.length) return [{ advice }];
    return [
      restart("The Secret's certificate is sound. Restart the pod, so that it loads it.", patient, shell),
      { advice: `If that is not enough: ${advice}` },
    ];
  };
}

const CURES: Record<EntryCause, Cure> = {
  'ca-mismatch': trust,
  'apiserver-proxy': () => [
    {
      advice:
        'Add .svc to NO_PROXY on each API server (with kubeadm, in /etc/kubernetes/manifests/kube-apiserver.yaml). For an entry with a URL, add its host. Address ranges do not cover names.',
    },
  ],
  unreachable: lookAtPods(
    'If the pod is ready, open its port to the control plane in the firewall (private GKE admits only 443 and 10250), or give kube-apiserver --enable-aggregator-routing if its node has no kube-proxy.',
  ),
  'backend-down': lookAtPods("Find out why no pod is ready, or why the Service's port does not lead to it."),
  leftover: remove,
  'wrong-path': remove,
  'cert-name': reissue('Issue a certificate with the called name as a SAN, and put its CA in the caBundle.'),
  'cert-dates': reissue(
    'Compare the clocks of the control-plane nodes with the dates above. If they are right, renew the certificate, and put its CA in the caBundle.',
  ),
  unknown: lookAtPods("Find the server's pod, and read its log for the time of the call."),
};

/** ks-admission writes its own entries and certificates, and would undo an edit. */
function cureOurs(cause: EntryCause, patient: DiagnosedWebhook, shell: Shell): Step[] {
  const repair = lookAtPods(
    "A running replica repairs its own entries and certificates. Check that one runs, that its Service exists, and that the nodes' clocks agree.",
  );
  const isOutside = ['apiserver-proxy', 'unreachable', 'backend-down', 'unknown'].includes(cause);
  return [
    ...(isOutside ? CURES[cause] : repair)(patient, shell),
    {
      advice: 'Or give the webhooks back to the original servers. This needs no running replica.',
      command: shell.ksAdmission('hand-back', `--namespace=${patient.owner}`),
    },
  ];
}

function takeoverAdvice(cause: EntryCause, { replaceable }: DiagnosedWebhook): string {
  if (!replaceable) return 'A takeover will not cure this: ks-admission leaves this entry alone.';
  if (cause === 'apiserver-proxy') {
    return "A takeover cures this only in ks-admission's loopback deployment. Behind a Service it meets the same proxy.";
  }
  if (cause === 'unreachable') {
    return 'A takeover cures a missing route only in one of the host-network deployments of ks-admission.';
  }
  if (cause === 'unknown') return 'A takeover helps only if the fault lies in the original server.';
  const limits: Partial<Record<EntryCause, string>> = {
    'backend-down': " It does not replace the original pod's controllers.",
    'cert-dates': ' It does not cure a clock that is more than a day out.',
  };
  return `Or let ks-admission take over, which cures this for good.${limits[cause] ?? ''}`;
}

export function cureEntry(cause: EntryCause, patient: DiagnosedWebhook, shell: Shell): Step[] {
  if (patient.owner) return cureOurs(cause, patient, shell);
  return [...CURES[cause](patient, shell), { advice: takeoverAdvice(cause, patient) }];
}
