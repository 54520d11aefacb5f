import { decode } from '../../k8s/decode.js';
import { isJsonObject, type JsonObject } from '../../k8s/json.js';
import { addQuantities, formatQuantity, ZERO } from '../../k8s/quantity.js';
import type { KubeObject } from '../../k8s/resource.js';
import { amountsSchema, type Amounts } from './amounts.js';

const fieldsOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});

/** A `{ hard, used }` with more used. Quantities that do not change keep their text. */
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
