import { CRD, qualifiedName } from '../../k8s/resource.js';
import { KS_CONTROLLER_MANAGER, type Family } from '../family.js';
import { convertNotification } from './convert.js';
import { NOTIFICATION_CONFIG, NOTIFICATION_RECEIVER } from './resources.js';

const resources = [NOTIFICATION_CONFIG, NOTIFICATION_RECEIVER];

export const conversion: Family = {
  name: 'conversion',
  webhooks: [],
  conversions: [
    {
      id: 'notification-conversion',
      path: '/convert',
      server: KS_CONTROLLER_MANAGER,
      resources,
      convert: convertNotification,
    },
  ],
  resources,
  // Converting reads nothing. These rights are for pointing the CRDs at us and keeping their caBundle current.
  access: [{ type: CRD, verbs: ['get', 'list', 'watch', 'update'], names: resources.map(qualifiedName) }],
  clusterIsOptional: true,
  samples: [],
};
