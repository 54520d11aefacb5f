import type { Handler } from '../admission/judge.js';
import { ADMIT, admitWithWarning } from '../admission/verdict.js';
import { CONFIG_MAP } from '../k8s/builtin-resources.js';
import { messageOf } from '../output/errors.js';
import type { KubeClient } from '../kube-client/client.js';
import { PROBE_CONFIG_MAP, PROBE_LABEL } from '../registration/names.js';

export const PROBE_PATH_PREFIX = '/probe/';
export const PROBE_TIMEOUT_SECONDS = 5;

// The answer is a warning. A bare admission could mean that nobody was asked, and a denial would count in
// the API server's rejection metrics.
const ANSWER = 'ks-admission answered probe ';

export type ProbeResult =
  /** The API server reached us, through the entry whose path ends in this token. */
  | { readonly outcome: 'answered'; readonly token: string }
  /** The API server knows no probe entry, or not yet. */
  | { readonly outcome: 'not-called' }
  | { readonly outcome: 'failed'; readonly error: string };

export function probeHandler(path: string): Handler {
  const token = path.slice(PROBE_PATH_PREFIX.length);
  return (request) => (request.dryRun ? admitWithWarning(ANSWER + token) : ADMIT);
}

/** Makes the API server call the probe entry. Nothing is stored. */
export async function sendProbe(
  client: KubeClient,
  namespace: string,
  signal?: AbortSignal,
): Promise<ProbeResult> {
  const configMap = { metadata: { name: PROBE_CONFIG_MAP, namespace, labels: { [PROBE_LABEL]: namespace } } };
  let token: string | undefined;
  let error: string | undefined;
  try {
    await client.createByName(CONFIG_MAP, configMap, {
      query: { dryRun: 'All' },
      signal,
      onWarning: (warning) => (token = new RegExp(`${ANSWER}(\\w+)`).exec(warning)?.[1]),
    });
  } catch (failure) {
    error = messageOf(failure);
  }
  // Another webhook may refuse the ConfigMap after we have answered.
  if (token !== undefined) return { outcome: 'answered', token };
  return error === undefined ? { outcome: 'not-called' } : { outcome: 'failed', error };
}
