import type { Handler } from '../admission/judge.js';
import type { AdmissionRequest } from '../admission/request.js';
import type { Verdict } from '../admission/verdict.js';
import type { ClusterView } from '../webhooks/cluster-view.js';
import { type FamilyName, pathsOf, webhooksOf } from '../webhooks/index.js';

export interface Route {
  /** Names it in logs and metrics. */
  readonly id: string;
  /** A path may end in `/*`. */
  readonly paths: readonly string[];
  /** Gives the handler for the path that was called. */
  readonly handlerFor: (path: string) => Handler;
}

export interface ReviewRecord {
  readonly webhook: string;
  /** Undefined when the call held no readable request. */
  readonly request: AdmissionRequest | undefined;
  readonly verdict: Verdict;
  readonly seconds: number;
}

export function webhookRoutes(families: readonly FamilyName[], cluster: ClusterView): Route[] {
  return webhooksOf(families).map((webhook) => {
    const handler: Handler = (request) => webhook.review(request, cluster);
    return { id: webhook.id, paths: pathsOf(webhook), handlerFor: () => handler };
  });
}
