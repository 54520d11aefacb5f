// Each kind has its own schema, which leaves out the fields of the other kinds. All three decode to `RuleGroup`.
import * as z from 'zod';
import { decode, listOf, stringMap, struct, text } from '../../k8s/decode.js';
import type { ResourceType } from '../../k8s/resource.js';
import { NODE_METRICS, WORKLOAD_METRICS, type MetricTable } from './metrics.js';
import { CLUSTER_RULE_GROUP, RULE_GROUP } from './resources.js';

type Maybe<Value> = Value | null | undefined;

/** The names that a global rule gives for one cluster, or for one namespace of it. */
export interface ScopedNames {
  readonly cluster?: Maybe<string>;
  readonly namespace?: Maybe<string>;
  readonly names?: Maybe<Maybe<string>[]>;
}

export interface ExpressionBuilder {
  readonly kind?: Maybe<string>;
  readonly names?: Maybe<Maybe<string | ScopedNames>[]>;
  readonly comparator?: Maybe<string>;
  readonly metricThreshold?: Maybe<Record<string, Maybe<Record<string, Maybe<number>>>>>;
}

export type RuleSelector = z.output<typeof selector>;

export interface AlertRule extends z.output<z.ZodObject<typeof commonFields>> {
  readonly exprBuilder?: Maybe<{ node?: Maybe<ExpressionBuilder>; workload?: Maybe<ExpressionBuilder> }>;
  readonly clusterSelector?: RuleSelector;
  readonly namespaceSelector?: RuleSelector;
}

export interface RuleGroup {
  readonly metadata?: Maybe<{ name?: Maybe<string> }>;
  readonly spec?: Maybe<{ interval?: Maybe<string>; rules?: Maybe<Maybe<AlertRule>[]> }>;
}

const isIntOrString = (value: unknown): boolean =>
  typeof value === 'string' || (typeof value === 'number' && (value | 0) === value);

const commonFields = {
  alert: text,
  expr: z
    .custom<string | number>(isIntOrString, { error: 'expected a string or a 32-bit integer', abort: true })
    .nullish(),
  for: text,
  severity: text,
  disable: z.boolean().nullish(),
  labels: stringMap,
  annotations: stringMap,
};

const names = listOf(text);
const selector = struct({ inValues: names, matcher: struct({ type: text, value: text }) });

function builder(metrics: MetricTable, fields: z.ZodRawShape): z.ZodType {
  const sections = Object.entries(metrics).map(([section, thresholds]): [string, z.ZodType] => [
    section,
    struct(Object.fromEntries(Object.keys(thresholds).map((field) => [field, z.number().nullish()]))),
  ]);
  return struct({ ...fields, comparator: text, metricThreshold: struct(Object.fromEntries(sections)) });
}

function groupOf(fields: z.ZodRawShape): z.ZodType {
  const rules = listOf(struct({ ...commonFields, ...fields }));
  return z.object({
    metadata: struct({ name: text }),
    spec: struct({ interval: text, partial_response_strategy: text, rules }),
  });
}

const namespacedGroup = groupOf({
  exprBuilder: struct({ workload: builder(WORKLOAD_METRICS, { kind: text, names }) }),
});
const clusterGroup = groupOf({ exprBuilder: struct({ node: builder(NODE_METRICS, { names }) }) });
const globalGroup = groupOf({
  clusterSelector: selector,
  namespaceSelector: selector,
  exprBuilder: struct({
    node: builder(NODE_METRICS, { names: listOf(struct({ cluster: text, names })) }),
    workload: builder(WORKLOAD_METRICS, {
      kind: text,
      names: listOf(struct({ cluster: text, namespace: text, names })),
    }),
  }),
});

export function decodeRuleGroup(resource: ResourceType, object: unknown): RuleGroup {
  const schema =
    resource === RULE_GROUP ? namespacedGroup : resource === CLUSTER_RULE_GROUP ? clusterGroup : globalGroup;
  return decode(schema, object, 'object') as RuleGroup;
}
