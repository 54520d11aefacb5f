import { messageOf } from '../output/errors.js';
import { DecodeError } from '../k8s/decode.js';
import type { AdmissionRequest } from './request.js';
import { deny, type Denied, type Verdict } from './verdict.js';

export type Handler = (request: AdmissionRequest) => Verdict | Promise<Verdict>;

export function denialFor(error: unknown): Denied {
  if (error instanceof DecodeError) return deny(400, error.message);
  return deny(500, `ks-admission could not judge this request: ${messageOf(error)}`);
}

/** Runs a handler. A fault becomes a denial that says why, never an exception. */
export function judge(handler: Handler, request: AdmissionRequest): Verdict | Promise<Verdict> {
  try {
    const verdict = handler(request);
    return verdict instanceof Promise ? verdict.catch(denialFor) : verdict;
  } catch (error) {
    return denialFor(error);
  }
}
