import jsonPatch from 'fast-json-patch';
import { judge } from '../../admission/judge.js';
import { requestFor } from '../../admission/request-for.js';
import { withinLimits } from '../../admission/response.js';
import type { PatchOperation, Verdict } from '../../admission/verdict.js';
import type { KubeObject } from '../../k8s/resource.js';
import type { ClusterView } from '../../webhooks/cluster-view.js';
import type { Webhook } from '../../webhooks/family.js';

export interface Denial {
  /** The entry's name, as the API server's error shows it. */
  readonly webhook: string;
  readonly code: number;
  readonly message: string;
}

export interface Admission {
  readonly denial?: Denial;
  readonly warnings: readonly string[];
  readonly patch: readonly PatchOperation[];
}

export function patched<T>(object: T, patch: readonly PatchOperation[]): T {
  if (!patch.length) return object;
  const operations = structuredClone(patch) as jsonPatch.Operation[];
  return jsonPatch.applyPatch(object, operations, true, false).newDocument;
}

/** Calls the mutating webhooks, then the validating ones with their result. The first denial ends it. */
export async function admit(
  webhooks: readonly Webhook[],
  write: { readonly operation: string; readonly object: KubeObject; readonly oldObject?: KubeObject },
  cluster: ClusterView,
): Promise<Admission> {
  const ordered = ['mutating', 'validating'].flatMap((type) => webhooks.filter((each) => each.type === type));
  const warnings: string[] = [];
  const patch: PatchOperation[] = [];
  for (const { resource, review, shipped } of ordered) {
    const request = requestFor(resource, { ...write, object: patched(write.object, patch) });
    const verdict: Verdict = withinLimits(await judge((each) => review(each, cluster), request));
    warnings.push(...(verdict.warnings ?? []));
    if (!verdict.allowed) {
      const denial = { webhook: shipped.entry, code: Math.max(verdict.code, 400), message: verdict.message };
      return { denial, warnings, patch };
    }
    patch.push(...(verdict.patch ?? []));
  }
  return { warnings, patch };
}
