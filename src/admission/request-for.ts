import { fieldsAt } from '../k8s/json.js';
import type { ResourceType } from '../k8s/resource.js';
import type { AdmissionRequest } from './request.js';

export interface Write {
  readonly operation: string;
  readonly object?: unknown;
  readonly oldObject?: unknown;
  readonly subResource?: string;
  readonly dryRun?: boolean;
  readonly uid?: string;
  /** Without one, the request is never aborted. */
  readonly signal?: AbortSignal;
}

/** Builds the request that the API server would send for this write. */
export function requestFor({ group, version, kind, plural }: ResourceType, write: Write): AdmissionRequest {
  const { name, namespace } = fieldsAt(write.object ?? write.oldObject, 'metadata');
  return {
    uid: write.uid ?? '',
    operation: write.operation,
    kind: { group, version, kind },
    resource: { group, version, resource: plural },
    subResource: write.subResource ?? '',
    name: typeof name === 'string' ? name : '',
    namespace: typeof namespace === 'string' ? namespace : '',
    dryRun: write.dryRun ?? false,
    object: write.object ?? null,
    oldObject: write.oldObject ?? null,
    signal: write.signal ?? new AbortController().signal,
  };
}
