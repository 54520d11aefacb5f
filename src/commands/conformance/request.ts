import { randomUUID } from 'node:crypto';
import { requestFor } from '../../admission/request-for.js';
import type { JsonObject } from '../../k8s/json.js';
import { parseApiVersion } from '../../k8s/resource.js';
import type { Case } from './cases.js';
import type { Call } from './target.js';

export type Question = Pick<
  Case,
  'path' | 'operation' | 'object' | 'oldObject' | 'resource' | 'subResource'
> &
  Partial<Pick<Case, 'reviewVersion'>>;

export interface Review {
  readonly apiVersion: string;
  readonly kind: 'AdmissionReview';
  readonly request: JsonObject & { readonly uid: string };
}

const OPTIONS_KINDS = { CREATE: 'CreateOptions', UPDATE: 'UpdateOptions', DELETE: 'DeleteOptions' };

/** As Kubernetes guesses it. A case may say otherwise. */
function pluralOf(kind: string): string {
  return `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
}

/** A dry run with every field that the API server sends, since the originals crash without some of them. */
export function reviewFor(question: Question): Review {
  const { operation, object, oldObject, subResource, reviewVersion = 'v1' } = question;
  const { apiVersion = '', kind = '' } = object ?? oldObject ?? {};
  const type = { ...parseApiVersion(apiVersion), kind, plural: question.resource ?? pluralOf(kind) };
  const write = { operation, object, oldObject, subResource, dryRun: true, uid: randomUUID() };
  const request = requestFor({ ...type, namespaced: false }, write);
  return {
    apiVersion: `admission.k8s.io/${reviewVersion}`,
    kind: 'AdmissionReview',
    request: {
      ...request,
      namespace: request.namespace || undefined,
      subResource,
      requestKind: request.kind,
      requestResource: request.resource,
      requestSubResource: subResource,
      userInfo: { username: 'ks-admission-conformance', groups: ['system:authenticated'] },
      options:
        operation === 'CONNECT'
          ? null
          : { apiVersion: 'meta.k8s.io/v1', kind: OPTIONS_KINDS[operation], dryRun: ['All'] },
    },
  };
}

export function post(path: string, body: string | object): Call {
  return {
    method: 'POST',
    path: `${path}${path.includes('?') ? '&' : '?'}timeout=10s`,
    contentType: 'application/json',
    body: typeof body === 'string' ? body : JSON.stringify(body),
  };
}
