import type { KubeClient } from '../../kube-client/client.js';
import { checkCertificate, type CertificateCheck } from './checks/certificate.js';
import { readerOf } from './checks/reader.js';
import { checkService, type ServiceCheck } from './checks/service.js';
import type { Registered } from './entries.js';
import type { Fault } from './finding.js';

/** An entry, with what the objects around it show. */
export interface Inspected extends Registered {
  /** Undefined for an entry that calls a URL. */
  readonly service: ServiceCheck | undefined;
  readonly certificate: CertificateCheck;
}

/** It only reads, and does not throw: a check that cannot run says why. */
export function inspect(client: KubeClient, entries: readonly Registered[]): Promise<Inspected[]> {
  const read = readerOf(client);
  const now = new Date();
  return Promise.all(
    entries.map(async (item) => {
      const [service, certificate] = await Promise.all([
        checkService(read, item.entry),
        checkCertificate(read, item, now),
      ]);
      return { ...item, service, certificate };
    }),
  );
}

export function staticFaults({ service, certificate }: Inspected): readonly Fault[] {
  const faults = service?.faults ?? [];
  // What an uninstall left of the certificate does not matter.
  return faults.some(({ cause }) => cause === 'leftover') ? faults : [...faults, ...certificate.faults];
}
