import type { KubeObject, ResourceType } from '../../k8s/resource.js';
import type { KubeClient } from '../../kube-client/client.js';
import { checkCertificate, type CertificateCheck } from './checks/certificate.js';
import { checkService, type ServiceCheck } from './checks/service.js';
import type { Fault } from './findings.js';
import type { RegisteredWebhook } from './webhooks.js';

/** A webhook, with what its Service and its certificate show. */
export interface InspectedWebhook extends RegisteredWebhook {
  /** Undefined for a webhook that calls a URL. */
  readonly service: ServiceCheck | undefined;
  readonly certificate: CertificateCheck;
}

export type ReadObject = <T extends KubeObject>(
  type: ResourceType<T>,
  name: string,
  namespace: string,
) => Promise<T | undefined>;

/** Reads each object once, because a dozen webhooks share one Service and one Secret. */
function readerOf(client: KubeClient): ReadObject {
  const reads = new Map<string, Promise<KubeObject | undefined>>();
  return <T extends KubeObject>(type: ResourceType<T>, name: string, namespace: string) => {
    const key = JSON.stringify([type.plural, namespace, name]);
    if (!reads.has(key)) reads.set(key, client.get(type, name, namespace));
    return reads.get(key) as Promise<T | undefined>;
  };
}

/** It only reads, and does not throw: a check that cannot run says why. */
export function inspect(
  client: KubeClient,
  webhooks: readonly RegisteredWebhook[],
): Promise<InspectedWebhook[]> {
  const read = readerOf(client);
  const now = new Date();
  return Promise.all(
    webhooks.map(async (webhook) => {
      const [service, certificate] = await Promise.all([
        checkService(read, webhook.entry),
        checkCertificate(read, webhook, now),
      ]);
      return { ...webhook, service, certificate };
    }),
  );
}

export function staticFaults({ service, certificate }: InspectedWebhook): readonly Fault[] {
  const faults = service?.faults ?? [];
  // Once the Service is gone, the certificate does not matter.
  return faults.some(({ cause }) => cause === 'leftover') ? faults : [...faults, ...certificate.faults];
}
