import * as z from 'zod';
import { decode, struct } from '../../k8s/decode.js';
import { fieldsOf, type JsonObject } from '../../k8s/json.js';
import { addQuantities, formatQuantity, ZERO } from '../../k8s/quantity.js';
import { clusterScoped, type KubeObject } from '../../k8s/resource.js';
import { messageOf } from '../../output/errors.js';
import { amountsSchema, type Amounts } from './amounts.js';
import { isTracked } from './pod.js';
import { scopeProblem, scopesSchema, type QuotaScope } from './scopes.js';

export const WORKSPACE_QUOTA = {
  ...clusterScoped('quota.kubesphere.io/v1alpha2', 'ResourceQuota', 'resourcequotas'),
  statusSubresource: true,
};

export type NamespaceLabels = Readonly<Record<string, string>>;

/** A workspace quota or a native one. `hard` and `used` are those of its status. */
export interface Quota {
  readonly name: string;
  /** Only a native quota has a namespace. */
  readonly namespace?: string;
  /** Holds only the resource names that a Pod can use. */
  readonly hard: Amounts;
  readonly used: Amounts;
  readonly scopes: readonly QuotaScope[];
  /** Set if the quota cannot be read. It then denies the Pods that it covers, and no others. */
  readonly problem?: string;
}

export interface WorkspaceQuota extends Quota {
  readonly selector: readonly (readonly [key: string, value: unknown])[];
}

type QuotaLimits = Omit<Quota, 'name' | 'namespace'>;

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

function limitsOf(schema: typeof nativeSchema | typeof workspaceSchema, object: KubeObject): QuotaLimits {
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
  const selector = Object.entries(fieldsOf(object.spec?.selector));
  return { name: object.metadata.name, selector, ...limitsOf(workspaceSchema, object) };
}

/** An empty selector selects nothing. */
export function selects({ selector }: WorkspaceQuota, labels: NamespaceLabels): boolean {
  return selector.length > 0 && selector.every(([key, value]) => labels[key] === value);
}

/** Adds usage to a `{ hard, used }` pair. Quantities that do not change keep their text. */
function withUsage(share: JsonObject, usage: Amounts): JsonObject & { used: JsonObject } {
  const before = decode(amountsSchema, share.used, 'ResourceQuota.status.used');
  const sums = [...usage].map(
    ([name, quantity]) => [name, formatQuantity(addQuantities(before.get(name) ?? ZERO, quantity))] as const,
  );
  return { ...share, used: { ...fieldsOf(share.used), ...Object.fromEntries(sums) } };
}

/** A copy of a workspace quota, with the usage added to its total and to the namespace's item. */
export function withCharge(
  quota: KubeObject & { status?: unknown },
  namespace: string,
  usage: Amounts,
): KubeObject {
  const status = fieldsOf(quota.status);
  const total = withUsage(fieldsOf(status.total), usage);
  const namespaces = Array.isArray(status.namespaces) ? [...(status.namespaces as unknown[])] : [];
  const found = namespaces.findIndex((item) => fieldsOf(item).namespace === namespace);
  const item = withUsage(found < 0 ? { namespace } : fieldsOf(namespaces[found]), usage);
  const zeros = Object.fromEntries(Object.keys(total.used).map((name) => [name, '0']));
  namespaces[found < 0 ? namespaces.length : found] = { ...item, used: { ...zeros, ...item.used } };
  const charged = { ...quota, status: { ...status, total, namespaces } };
  return charged;
}
