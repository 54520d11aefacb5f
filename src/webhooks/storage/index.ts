import { NAMESPACE, VOLUME_CLAIM } from '../../k8s/resource.js';
import { IGNORE_AFTER_10S, SAMPLE_NAME, type Family } from '../family.js';
import { ACCESSOR } from './accessor.js';
import { reviewVolumeClaim } from './review.js';

export const storage: Family = {
  name: 'storage',
  webhooks: [
    {
      id: 'storage-accessor',
      type: 'validating',
      path: '/persistentvolumeclaims',
      resource: VOLUME_CLAIM,
      operations: ['CREATE', 'UPDATE', 'DELETE'],
      shipped: {
        ...IGNORE_AFTER_10S,
        configuration: 'storageclass-accessor.storage.kubesphere.io',
        entry: 'storageclass-accessor.storage.kubesphere.io',
      },
      registeredWithoutOriginal: false,
      sideEffects: 'None',
      review: (request, cluster) => reviewVolumeClaim(request, cluster.objects),
    },
  ],
  resources: [ACCESSOR],
  access: [
    { type: ACCESSOR, verbs: ['list'] },
    { type: NAMESPACE, verbs: ['get'] },
  ],
  samples: [
    {
      type: VOLUME_CLAIM,
      name: SAMPLE_NAME,
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    },
  ],
};
