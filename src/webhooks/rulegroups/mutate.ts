// Writes each rule's `expr` from its builder, and gives each rule a `rule_id`. No other field is touched.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { admitWithPatch, type PatchOperation, type Verdict } from '../../admission/verdict.js';
import { formatFloat } from '../../go/float.js';
import { simpleLowerCase, sortedByBytes } from '../../go/go-string.js';
import type { ResourceType } from '../../k8s/resource.js';
import { KIND_PLACEHOLDER, NODE_METRICS, WORKLOAD_METRICS, type MetricTable } from './metrics.js';
import { GLOBAL_RULE_GROUP } from './resources.js';
import { decodeRuleGroup, type AlertRule, type ExpressionBuilder, type ScopedNames } from './schema.js';

const distinct = (values: (string | null | undefined)[]): string[] =>
  sortedByBytes(new Set(values.map((value) => value ?? '')));

/** Only the first section that is present counts, even if it is empty. */
function chosenMetric(table: MetricTable, builder: ExpressionBuilder): [string, number] | undefined {
  for (const [section, metrics] of Object.entries(table)) {
    const thresholds = builder.metricThreshold?.[section];
    if (!thresholds) continue;
    for (const [field, metric] of Object.entries(metrics)) {
      const threshold = thresholds[field];
      if (threshold != null) return [metric, threshold];
    }
    break;
  }
  return undefined;
}

/** Empty when the builder is incomplete. Names are not escaped, as in the original: stored rules may rely on it. */
function buildExpression(target: 'node' | 'workload', builder: ExpressionBuilder, names: string[]): string {
  const { kind, comparator } = builder;
  const chosen = chosenMetric(target === 'node' ? NODE_METRICS : WORKLOAD_METRICS, builder);
  if (!chosen || !comparator || !names.length || (target === 'workload' && !kind)) return '';
  const metric = chosen[0].replace(KIND_PLACEHOLDER, () => simpleLowerCase(kind ?? ''));
  const prefix = kind ? `${kind}:` : '';
  const match = names.length === 1 ? `="${prefix}${names[0]}"` : `=~"${prefix}(${names.join('|')})"`;
  return `${metric}{${target}${match}} ${comparator} ${formatFloat(chosen[1])}`;
}

/** The fields that the rule's builder decides. */
function builtFields(rule: AlertRule, isGlobal: boolean): Partial<AlertRule> {
  const target = rule.exprBuilder?.node ? 'node' : 'workload';
  const builder = rule.exprBuilder?.[target];
  if (!builder) return {};
  const given = builder.names ?? [];
  if (!isGlobal) {
    return {
      expr: buildExpression(
        target,
        builder,
        given.map((name) => (name as string | null) ?? ''),
      ),
    };
  }
  const scopes = given.map((scope) => (scope as ScopedNames | null) ?? {});
  const clusters = distinct(scopes.map(({ cluster }) => cluster)).filter(Boolean);
  const namespaces = distinct(scopes.map(({ namespace }) => namespace)).filter(Boolean);
  return {
    expr: buildExpression(target, builder, distinct(scopes.flatMap(({ names }) => names ?? []))),
    ...(clusters.length > 0 && { clusterSelector: { inValues: clusters } }),
    ...(namespaces.length > 0 && { namespaceSelector: { inValues: namespaces } }),
  };
}

function patchFor(rule: AlertRule | null | undefined, path: string, isGlobal: boolean): PatchOperation[] {
  if (!rule) return [{ op: 'replace', path, value: { labels: { rule_id: randomUUID() } } }];
  // In JSON Patch, `add` also replaces a member that exists.
  const patch = Object.entries(builtFields(rule, isGlobal))
    .filter(([field, value]) => !isDeepStrictEqual(rule[field as keyof AlertRule], value))
    .map(([field, value]): PatchOperation => ({ op: 'add', path: `${path}/${field}`, value }));
  if (!rule.labels) patch.push({ op: 'add', path: `${path}/labels`, value: { rule_id: randomUUID() } });
  else if (!('rule_id' in rule.labels)) {
    patch.push({ op: 'add', path: `${path}/labels/rule_id`, value: randomUUID() });
  }
  return patch;
}

export function mutateRuleGroup(resource: ResourceType, object: unknown): Verdict {
  const rules = decodeRuleGroup(resource, object).spec?.rules ?? [];
  const isGlobal = resource === GLOBAL_RULE_GROUP;
  return admitWithPatch(rules.flatMap((rule, index) => patchFor(rule, `/spec/rules/${index}`, isGlobal)));
}
