import type { Logger } from 'pino';
import { LEASE, SECRET } from '../../formats/builtin-resources.js';
import type { KubeObject } from '../../formats/resource.js';
import { CONFIGURATION_RESOURCE } from '../../formats/webhook-configuration.js';
import type { KubeClient } from '../../kube/client.js';
import { MapStore } from '../../kube/map-store.js';
import { Mirror, type MirrorOptions } from '../../kube/mirror.js';
import { SECRET_NAME } from '../names.js';
import { announcementText, REPLICA_SELECTOR } from '../replicas/announcement.js';

const versionOf = ({ metadata }: KubeObject): string => metadata.resourceVersion ?? '';

/** Watches that only wake the loop. Nothing is decided from what they hold. */
export function createWakers(client: KubeClient, namespace: string, log: Logger, wake: () => void): Mirror[] {
  const waker = (what: Omit<MirrorOptions<KubeObject>, 'store' | 'log'>, gist = versionOf): Mirror => {
    const store = new MapStore(gist);
    let last = '';
    const onChange = (): void => {
      const current = store.values().join();
      if (current !== last) wake();
      last = current;
    };
    return new Mirror(client, { ...what, store, log, onChange });
  };
  return [
    waker({ type: CONFIGURATION_RESOURCE.validating }),
    waker({ type: CONFIGURATION_RESOURCE.mutating }),
    waker({ type: SECRET, namespace, fieldSelector: `metadata.name=${SECRET_NAME}`, name: 'ca-secret' }),
    // A mere renewal is no news.
    waker({ type: LEASE, namespace, labelSelector: REPLICA_SELECTOR, name: 'replicas' }, announcementText),
  ];
}
