import { DecodeError } from '../k8s/decode.js';
import { messageOf } from '../output/errors.js';
import type { AdmissionRequest } from './request.js';

export interface PatchOperation {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

const constantJson = new WeakMap<PatchOperation, string>();

/** An operation that many patches repeat. Its JSON is written once, and not for every review. */
export function constantOperation(operation: PatchOperation): PatchOperation {
  constantJson.set(operation, JSON.stringify(operation));
  return operation;
}

export function patchJson(patch: readonly PatchOperation[]): string {
  return `[${patch.map((operation) => constantJson.get(operation) ?? JSON.stringify(operation)).join()}]`;
}

export interface Admitted {
  readonly allowed: true;
  readonly patch?: readonly PatchOperation[];
  readonly warnings?: readonly string[];
  /** Set when no rule was applied. It is never sent to the caller. */
  readonly unjudged?: true;
}

export interface Denied {
  readonly allowed: false;
  readonly code: number;
  readonly message: string;
  /** A Kubernetes status reason, such as `Forbidden`. */
  readonly reason?: string;
  readonly warnings?: readonly string[];
}

export type Verdict = Admitted | Denied;

export const ADMIT: Admitted = { allowed: true };
/** Admits a request that is not this webhook's business, such as one for another resource. */
export const NOT_JUDGED: Admitted = { allowed: true, unjudged: true };

export function admitWithWarning(warning: string): Admitted {
  return { allowed: true, warnings: [warning] };
}

export function admitWithPatch(patch: readonly PatchOperation[]): Admitted {
  return patch.length ? { allowed: true, patch } : ADMIT;
}

export function deny(code: number, message: string): Denied {
  return { allowed: false, code, message };
}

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
