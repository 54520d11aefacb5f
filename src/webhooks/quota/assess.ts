import { deny, type Denied } from '../../admission/verdict.js';
import { formatQuantity, ZERO } from '../../k8s/quantity.js';
import type { Amounts } from './amounts.js';
import type { PodDemand } from './pod.js';
import type { Quota } from './quota.js';
import { scopeHolds } from './scopes.js';

/** What a Pod adds to one quota. */
interface Charge {
  readonly quota: Quota;
  readonly usage: Amounts;
}

/** A Pod that fits comes with a charge for each quota whose `used` it changes. */
export type Assessment = Denied | { readonly allowed: true; readonly charges: readonly Charge[] };

const byName = (a: Quota, b: Quota): number => Number(a.name > b.name) - Number(a.name < b.name);

function unknownProblem(pod: PodDemand, { name, hard, used }: Quota): string | undefined {
  const missing = pod.unstated.filter((resource) => hard.has(resource));
  if (missing.length) return `failed quota: ${name}: must specify ${missing.join(',')}`;
  const tracked = [...hard.keys()];
  if (tracked.every((resource) => used.has(resource))) return undefined;
  return `status unknown for quota: ${name}, resources: ${tracked.sort().join(',')}`;
}

function negativeProblem({ usage }: PodDemand): string | undefined {
  const negative = [...usage].filter(([, { nanos }]) => nanos < 0n).map(([name]) => name);
  if (!negative.length) return undefined;
  return `quota usage is negative for resource(s): ${negative.sort().join(',')}`;
}

function exceededProblem({ quota: { name, hard, used }, usage }: Charge): string | undefined {
  const nanos = (amounts: Amounts, resource: string): bigint => amounts.get(resource)?.nanos ?? 0n;
  const exceeded = [...usage.keys()]
    .filter((resource) => nanos(used, resource) + nanos(usage, resource) > nanos(hard, resource))
    .sort();
  if (!exceeded.length) return undefined;
  const list = (amounts: Amounts): string =>
    exceeded.map((resource) => `${resource}=${formatQuantity(amounts.get(resource) ?? ZERO)}`).join(',');
  return `exceeded quota: ${name}, requested: ${list(usage)}, used: ${list(used)}, limited: ${list(hard)}`;
}

function chargeTo(quota: Quota, { usage }: PodDemand): Charge {
  const limited = [...quota.hard.keys()].flatMap((name) => {
    const quantity = usage.get(name);
    return quantity ? [[name, quantity] as const] : [];
  });
  return { quota, usage: new Map(limited) };
}

/** Judges a Pod against the quotas that cover its namespace. */
export function assess(pod: PodDemand, covering: readonly Quota[]): Assessment {
  if (!covering.length) return { allowed: true, charges: [] };
  const quotas = covering.toSorted(byName);
  const broken = quotas.find(({ problem }) => problem)?.problem;
  if (broken) return deny(500, broken);

  const charges = quotas
    .filter(({ hard, scopes }) => hard.size > 0 && scopes.every((scope) => scopeHolds(scope, pod)))
    .map((quota) => chargeTo(quota, pod));
  const problem =
    charges.map(({ quota }) => unknownProblem(pod, quota)).find(Boolean) ??
    negativeProblem(pod) ??
    charges.map(exceededProblem).find(Boolean);
  if (problem) return deny(403, `pods "${pod.name}" is forbidden: ${problem}`);
  return {
    allowed: true,
    charges: charges.filter(({ usage }) => [...usage.values()].some((q) => q.nanos > 0n)),
  };
}

/** The charges that are ours to write. The API server keeps the native quotas itself. */
export function workspaceCharges(charges: readonly Charge[]): Charge[] {
  return charges.filter(({ quota }) => quota.namespace === undefined);
}
