import type { Logger } from 'pino';
import { LEASE, SECRET } from '../../k8s/builtin-resources.js';
import type { KubeObject } from '../../k8s/resource.js';
import { CONFIGURATION_RESOURCE } from '../../k8s/webhook-configuration.js';
import type { KubeClient } from '../../kube-client/client.js';
import { MapStore } from '../../kube-client/map-store.js';
import { Informer, type InformerOptions } from '../../kube-client/informer.js';
import { SECRET_NAME } from '../../registration/names.js';
import { announcementText, REPLICA_SELECTOR } from '../replicas/announcement.js';

const versionOf = ({ metadata }: KubeObject): string => metadata.resourceVersion ?? '';

/** Watches that only wake the loop. Nothing is decided from what they hold. */
export function createWakers(
  client: KubeClient,
  namespace: string,
  log: Logger,
  wake: () => void,
): Informer[] {
  const waker = (what: Omit<InformerOptions<KubeObject>, 'store' | 'log'>, gist = versionOf): Informer => {
    const store = new MapStore(gist);
    let last = '';
    const onChange = (): void => {
      const current = store.values().join();
      if (current !== last) wake();
      last = current;
    };
    return new Informer(client, { ...what, store, log, onChange });
  };
  return [
    waker({ type: CONFIGURATION_RESOURCE.validating }),
    waker({ type: CONFIGURATION_RESOURCE.mutating }),
    waker({ type: SECRET, namespace, fieldSelector: `metadata.name=${SECRET_NAME}`, name: 'ca-secret' }),
    // A mere renewal is no news.
    waker({ type: LEASE, namespace, labelSelector: REPLICA_SELECTOR, name: 'replicas' }, announcementText),
  ];
}
