import type { CallOptions, KubeClient } from '../../kube-client/client.js';
import type { Abortable, ObjectReader } from '../cluster-view.js';

/** A read that several reviews share has no request to end it, and a dead connection must not hold them all. */
export const SHARED_CALL: CallOptions = { timeoutMs: 4000 };

export function liveObjects(client: KubeClient): ObjectReader {
  const optionsFor = (request?: Abortable): CallOptions =>
    request ? { signal: request.signal } : SHARED_CALL;
  return {
    list: (type, namespace, request) => client.list(type, { namespace }, optionsFor(request)),
    get: (type, name, namespace, request) => client.get(type, name, namespace, optionsFor(request)),
  };
}
