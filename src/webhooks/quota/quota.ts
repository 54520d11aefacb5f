import * as z from 'zod';
import { decode } from '../../k8s/decode.js';
import { struct } from '../../k8s/field-types.js';
import { messageOf } from '../../output/errors.js';
import { isJsonObject } from '../../k8s/json.js';
import type { KubeObject } from '../../k8s/resource.js';
import { amountsSchema, type Amounts } from './amounts.js';
import { isTracked } from './pod.js';
import { scopeProblem, scopesSchema, type Scope } from './scopes.js';

export type Labels = Readonly<Record<string, string>>;

/** A workspace quota or a native one. `hard` and `used` are those of its status. */
export interface Quota {
  readonly name: string;
  /** Only a native quota has one. */
  readonly namespace?: string;
  /** Only the names that a Pod can use. */
  readonly hard: Amounts;
  readonly used: Amounts;
  readonly scopes: readonly Scope[];
  /** Why no Pod can be judged against it. It is kept, so that it stops only the Pods that it covers. */
  readonly problem?: string;
}

export interface WorkspaceQuota extends Quota {
  readonly selector: readonly (readonly [key: string, value: unknown])[];
}

type Limits = Omit<Quota, 'name' | 'namespace'>;

const statusSchema = struct({ hard: amountsSchema, used: amountsSchema });
const nativeSchema = z
  .object({ spec: scopesSchema, status: statusSchema })
  .transform(({ spec, status }) => ({ scopes: spec, status }));
const workspaceSchema = z
  .object({
    spec: struct({ quota: scopesSchema }),
    status: struct({ total: statusSchema }),
  })
  .transform(({ spec, status }) => ({ scopes: spec?.quota ?? [], status: status?.total }));

function limitsOf(schema: typeof nativeSchema | typeof workspaceSchema, object: KubeObject): Limits {
  const { name } = object.metadata;
  try {
    const { scopes, status } = decode(schema, object, 'ResourceQuota');
    const malformed = scopes.map(scopeProblem).find(Boolean);
    return {
      hard: new Map([...(status?.hard ?? [])].filter(([resource]) => isTracked(resource))),
      used: status?.used ?? new Map(),
      scopes,
      problem: malformed && `error matching scopes of quota ${name}, err: ${malformed}`,
    };
  } catch (error) {
    const problem = `quota ${name} cannot be read: ${messageOf(error)}`;
    return { hard: new Map(), used: new Map(), scopes: [], problem };
  }
}

export function readNativeQuota(object: KubeObject): Quota {
  const { name, namespace = '' } = object.metadata;
  return { name, namespace, ...limitsOf(nativeSchema, object) };
}

export function readWorkspaceQuota(object: KubeObject & { spec?: { selector?: unknown } }): WorkspaceQuota {
  const selector = isJsonObject(object.spec?.selector) ? Object.entries(object.spec.selector) : [];
  return { name: object.metadata.name, selector, ...limitsOf(workspaceSchema, object) };
}

/** An empty selector selects nothing. */
export function selects({ selector }: WorkspaceQuota, labels: Labels): boolean {
  return selector.length > 0 && selector.every(([key, value]) => labels[key] === value);
}
