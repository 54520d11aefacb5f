import type { ClusterView } from '../webhooks/cluster-view.js';
export type { ReviewRecord } from '../commands/serve/routes.js';
export const webhookRoutes = (families: readonly string[], cluster: ClusterView) => ({ families, cluster });
