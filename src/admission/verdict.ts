export interface PatchOperation {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

export interface Admitted {
  readonly allowed: true;
  readonly patch?: readonly PatchOperation[];
  readonly warnings?: readonly string[];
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

export function admitWithWarning(warning: string): Admitted {
  return { allowed: true, warnings: [warning] };
}

export function admitWithPatch(patch: readonly PatchOperation[]): Admitted {
  return patch.length ? { allowed: true, patch } : ADMIT;
}

export function deny(code: number, message: string): Denied {
  return { allowed: false, code, message };
}
