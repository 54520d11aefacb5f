import { ADMIT, admitWithWarning, deny, type Handler } from '../admission/verdict.js';
import { isJsonObject } from '../k8s/json.js';
import { CONFIG_MAP } from '../k8s/resource.js';
import { ruleFor } from '../k8s/webhook-configuration.js';
import { ApiError, type KubeClient } from '../kube-client/client.js';
import { messageOf } from '../output/errors.js';
import { PROBE_CONFIG_MAP, PROBE_LABEL, PROBE_WEBHOOK } from '../registration/names.js';
import { WEBHOOK_DEFAULTS, type WebhookSpec } from './takeover/replacements.js';

export const PROBE_PATH_PREFIX = '/probe/';

// A plain admission could mean that no webhook was called, so the answer has to carry text. It is a warning
// where possible, because a denial counts in the API server's rejection metrics.
const ANSWER = 'ks-admission answered probe ';
const BY_DENIAL = { answer: 'denial' };

export type ProbeResult =
  /** The API server reached us, through the webhook whose path ends in this token. */
  | { readonly outcome: 'answered'; readonly token: string }
  /** The API server knows no probe webhook, or not yet. */
  | { readonly outcome: 'not-called' }
  /** `status` is the HTTP status, if the API server answered. */
  | { readonly outcome: 'failed'; readonly error: string; readonly status?: number };

export function probeSpec(namespace: string): WebhookSpec {
  return {
    ...WEBHOOK_DEFAULTS,
    name: PROBE_WEBHOOK,
    rules: [{ ...ruleFor(CONFIG_MAP, ['CREATE']), scope: 'Namespaced' }],
    // A namespaceSelector would not do: before Kubernetes 1.21 a namespace has no label with its name.
    objectSelector: { matchLabels: { [PROBE_LABEL]: namespace } },
    // With Fail, the API server tells us why it could not call.
    failurePolicy: 'Fail',
    timeoutSeconds: 5,
    sideEffects: 'None',
  };
}

export function probeHandler(path: string): Handler {
  const answer = ANSWER + path.slice(PROBE_PATH_PREFIX.length);
  return ({ dryRun, object }) => {
    if (!dryRun) return ADMIT;
    const data = isJsonObject(object) && object.data;
    return isJsonObject(data) && data.answer === BY_DENIAL.answer
      ? deny(400, answer)
      : admitWithWarning(answer);
  };
}

/** Makes the API server call the probe webhook. Nothing is stored. */
export async function sendProbe(
  client: KubeClient,
  namespace: string,
  signal?: AbortSignal,
): Promise<ProbeResult> {
  const metadata = { name: PROBE_CONFIG_MAP, namespace, labels: { [PROBE_LABEL]: namespace } };
  let result: ProbeResult = { outcome: 'not-called' };
  // Kubernetes 1.18 drops a webhook's warnings, so a probe that gets none asks again, for a denial.
  for (const data of [undefined, BY_DENIAL]) {
    let warnings = '';
    const options = { query: { dryRun: 'All' }, signal, onWarning: (text: string) => (warnings = text) };
    const configMap = { metadata, data };
    const failure = await client.createByName(CONFIG_MAP, configMap, options).then(
      () => undefined,
      (cause: unknown) => cause,
    );
    const error = failure === undefined ? undefined : messageOf(failure);
    // Another webhook may refuse the ConfigMap after we have answered.
    const token = new RegExp(`${ANSWER}(\\w+)`).exec(`${warnings} ${error}`)?.[1];
    if (token !== undefined) return { outcome: 'answered', token };
    const status = failure instanceof ApiError ? failure.status : undefined;
    result = error === undefined ? { outcome: 'not-called' } : { outcome: 'failed', error, status };
    if (error !== undefined && (!status || error.includes(PROBE_WEBHOOK))) break;
  }
  return result;
}
