import { clusterScoped, namespaced, type ResourceType } from '../../k8s/resource.js';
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
