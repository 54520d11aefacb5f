import { clusterScoped, namespaced, type ResourceType } from '../../k8s/resource.js';
import { each, STRING_MAP, strings, type FieldShapes } from '../../k8s/shapes.js';
import type { CustomResource } from '../family.js';

const API_VERSION = 'alerting.kubesphere.io/v2beta1';

const withStatus = (type: ResourceType): CustomResource => ({ ...type, statusSubresource: true });

export const RULE_GROUP = withStatus(namespaced(API_VERSION, 'RuleGroup', 'rulegroups'));
export const CLUSTER_RULE_GROUP = withStatus(
  clusterScoped(API_VERSION, 'ClusterRuleGroup', 'clusterrulegroups'),
);
export const GLOBAL_RULE_GROUP = withStatus(
  clusterScoped(API_VERSION, 'GlobalRuleGroup', 'globalrulegroups'),
);

const numbers = (names: string): FieldShapes => each('number', names);
const NETWORK_RATES = numbers('transmittedRate receivedRate');
const WORKLOAD_METRICS: FieldShapes = {
  cpu: numbers('usage'),
  memory: numbers('usage usageWoCache'),
  network: NETWORK_RATES,
  replica: numbers('unavailableRatio'),
};
const NODE_METRICS: FieldShapes = {
  cpu: numbers('utilization load1m load5m load15m'),
  memory: numbers('utilization available'),
  network: NETWORK_RATES,
  disk: numbers(
    'spaceUtilization spaceAvailable inodeUtilization iopsRead iopsWrite throughputRead throughputWrite',
  ),
  pod: numbers('utilization abnormalRatio'),
};
const RULE_SELECTOR: FieldShapes = { inValues: ['string'], matcher: strings('type! value') };

function ruleGroup(exprBuilder: FieldShapes, more: FieldShapes = {}): FieldShapes {
  const common = { ...strings('alert! for severity'), ...each(STRING_MAP, 'labels annotations') };
  const rule: FieldShapes = { ...common, expr: 'int-or-string', disable: 'boolean', exprBuilder, ...more };
  return { spec: { ...strings('interval partial_response_strategy'), 'rules!': [rule] } };
}

export const RULE_GROUP_SHAPES: Record<string, FieldShapes> = {
  RuleGroup: ruleGroup({
    workload: { ...strings('kind! comparator!'), 'names!': ['string'], 'metricThreshold!': WORKLOAD_METRICS },
  }),
  ClusterRuleGroup: ruleGroup({
    node: { 'comparator!': 'string', 'names!': ['string'], 'metricThreshold!': NODE_METRICS },
  }),
  GlobalRuleGroup: ruleGroup(
    {
      workload: {
        ...strings('kind! comparator!'),
        'names!': [{ ...strings('cluster! namespace!'), 'names!': ['string'] }],
        metricThreshold: WORKLOAD_METRICS,
      },
      node: {
        'comparator!': 'string',
        'names!': [{ 'cluster!': 'string', 'names!': ['string'] }],
        metricThreshold: NODE_METRICS,
      },
    },
    each(RULE_SELECTOR, 'clusterSelector namespaceSelector'),
  ),
};
