// The resource types that an install consists of, and the fields of them that the commands read.
import { CONFIG_MAP, DAEMON_SET, DEPLOYMENT, NAMESPACE, SERVICE } from '../../k8s/builtin-resources.js';
import {
  clusterScoped,
  namespaced,
  parseApiVersion,
  type KubeObject,
  type ResourceType,
} from '../../k8s/resource.js';

const RBAC = 'rbac.authorization.k8s.io/v1';

export const NODE = clusterScoped('v1', 'Node', 'nodes');
export const SERVICE_ACCOUNT = namespaced('v1', 'ServiceAccount', 'serviceaccounts');
export const ROLE = namespaced(RBAC, 'Role', 'roles');
export const ROLE_BINDING = namespaced(RBAC, 'RoleBinding', 'rolebindings');
export const CLUSTER_ROLE = clusterScoped(RBAC, 'ClusterRole', 'clusterroles');
export const CLUSTER_ROLE_BINDING = clusterScoped(RBAC, 'ClusterRoleBinding', 'clusterrolebindings');
export const PRIORITY_CLASS = clusterScoped('scheduling.k8s.io/v1', 'PriorityClass', 'priorityclasses');
export const DISRUPTION_BUDGET = namespaced('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets');
export const REPLICA_SET = namespaced('apps/v1', 'ReplicaSet', 'replicasets');
export const CONTROLLER_REVISION = namespaced('apps/v1', 'ControllerRevision', 'controllerrevisions');

export const MONITORING_TYPES = [
  namespaced('monitoring.coreos.com/v1', 'ServiceMonitor', 'servicemonitors'),
  namespaced('monitoring.coreos.com/v1', 'PrometheusRule', 'prometheusrules'),
];

export const WORKLOAD_TYPES = [DEPLOYMENT, DAEMON_SET];

/** In the order in which `uninstall` deletes them, once the pods have stopped. */
export const SUPPORTING_TYPES = [
  CLUSTER_ROLE_BINDING,
  ROLE_BINDING,
  ...MONITORING_TYPES,
  DISRUPTION_BUDGET,
  { ...DISRUPTION_BUDGET, version: 'v1beta1' },
  SERVICE,
  CONFIG_MAP,
  PRIORITY_CLASS,
  CLUSTER_ROLE,
  ROLE,
  SERVICE_ACCOUNT,
];

export function typeOf({ apiVersion = '', kind }: KubeObject): ResourceType {
  const type = [NAMESPACE, ...WORKLOAD_TYPES, ...SUPPORTING_TYPES].find((each) => each.kind === kind);
  if (!type) throw new Error(`an install has no objects of kind ${kind}`);
  return { ...type, ...parseApiVersion(apiVersion) };
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Container {
  name: string;
  image: string;
  args?: string[];
  ports?: { name?: string; containerPort: number; hostPort?: number }[];
}

export interface PodSpec {
  nodeName?: string;
  serviceAccountName?: string;
  hostNetwork?: boolean;
  imagePullSecrets?: { name: string }[];
  initContainers?: Container[];
  containers: Container[];
}

export interface ContainerStatus {
  name: string;
  state?: { waiting?: { reason?: string; message?: string }; running?: object; terminated?: Termination };
  lastState?: { terminated?: Termination };
}

export interface Termination {
  exitCode: number;
  reason?: string;
  message?: string;
}

export interface Pod extends KubeObject {
  spec: PodSpec;
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

/** A Deployment or a DaemonSet. */
export interface Workload extends KubeObject {
  metadata: KubeObject['metadata'] & { generation?: number };
  spec: {
    replicas?: number;
    selector: { matchLabels: Record<string, string> };
    template: {
      metadata: { labels: Record<string, string>; annotations?: Record<string, string> };
      spec: PodSpec;
    };
  };
  status?: { observedGeneration?: number; desiredNumberScheduled?: number; numberReady?: number };
}

export function isReady({ status }: { status?: { conditions?: Condition[] } }): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}
