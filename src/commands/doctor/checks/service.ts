import { ENDPOINTS, SERVICE } from '../../../k8s/builtin-resources.js';
import { messageOf } from '../../../output/errors.js';
import type { KubeObject } from '../../../k8s/resource.js';
import type { WebhookEntry } from '../../../k8s/webhook-configuration.js';
import type { Check, Fault } from '../finding.js';
import type { Read } from './reader.js';

interface Service extends KubeObject {
  spec?: { type?: string; ports?: { port: number }[] };
}

interface Endpoints extends KubeObject {
  subsets?: { addresses?: unknown[]; notReadyAddresses?: unknown[] }[];
}

export interface ServiceCheck extends Check {
  /** `unlisted` means that there is no Endpoints object, which says less than an empty one. */
  readonly endpoints?: 'ready' | 'none-ready' | 'unlisted';
}

function checkEndpoints(title: string, endpoints: Endpoints | undefined): ServiceCheck {
  const subsets = endpoints?.subsets ?? [];
  if (subsets.some(({ addresses }) => addresses?.length)) return { faults: [], endpoints: 'ready' };
  const unready = subsets.flatMap(({ notReadyAddresses = [] }) => notReadyAddresses).length;
  const fault: Fault = {
    cause: 'backend-down',
    certainty: endpoints ? 'confirmed' : 'likely',
    summary: `No ready pod stands behind ${title}.`,
    evidence: [endpoints ? `Its Endpoints list 0 ready and ${unready} unready.` : 'It has no Endpoints.'],
  };
  return { faults: [fault], endpoints: endpoints ? 'none-ready' : 'unlisted' };
}

function confirmed(cause: Fault['cause'], summary: string, evidence: string): ServiceCheck {
  return { faults: [{ cause, certainty: 'confirmed', summary, evidence: [evidence] }] };
}

/** Undefined for an entry that calls a URL. */
export async function checkService(read: Read, entry: WebhookEntry): Promise<ServiceCheck | undefined> {
  if (!entry.clientConfig.service) return undefined;
  const { name, namespace, port = 443 } = entry.clientConfig.service;
  const title = `Service ${namespace}/${name}`;
  try {
    const service = await read<Service>(SERVICE, name, namespace);
    if (!service)
      return confirmed('leftover', `The entry has outlived ${title}.`, `${title} does not exist.`);
    if (service.spec?.type === 'ExternalName') return { faults: [] };
    const ports = (service.spec?.ports ?? []).map(({ port }) => port);
    if (!ports.includes(port)) {
      const evidence = `Its ports: ${ports.join(', ') || 'none'}.`;
      return confirmed('backend-down', `The entry calls port ${port}, which ${title} lacks.`, evidence);
    }
    return checkEndpoints(title, await read<Endpoints>(ENDPOINTS, name, namespace));
  } catch (error) {
    return { faults: [], notRun: messageOf(error) };
  }
}
