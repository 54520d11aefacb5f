/** For each section of `metricThreshold`, the metric of each field. The order decides which one is used. */
export type MetricTable = Record<string, Record<string, string>>;

/** Stands for the workload's kind, in lower case. */
export const KIND_PLACEHOLDER = '<kind>';

export const WORKLOAD_METRICS: MetricTable = {
  cpu: { usage: 'namespace:workload_cpu_usage:sum' },
  memory: {
    usage: 'namespace:workload_memory_usage:sum',
    usageWoCache: 'namespace:workload_memory_usage_wo_cache:sum',
  },
  network: {
    transmittedRate: 'namespace:workload_net_bytes_transmitted:sum_irate',
    receivedRate: 'namespace:workload_net_bytes_received:sum_irate',
  },
  replica: { unavailableRatio: `namespace:${KIND_PLACEHOLDER}_unavailable_replicas:ratio` },
};

export const NODE_METRICS: MetricTable = {
  cpu: {
    utilization: 'node:node_cpu_utilisation:avg1m',
    load1m: 'node:load1:ratio',
    load5m: 'node:load5:ratio',
    load15m: 'node:load15:ratio',
  },
  memory: {
    utilization: 'node:node_memory_utilisation:',
    available: 'node:node_memory_bytes_available:sum',
  },
  network: {
    transmittedRate: 'node:node_net_bytes_transmitted:sum_irate',
    receivedRate: 'node:node_net_bytes_received:sum_irate',
  },
  disk: {
    spaceUtilization: 'node:disk_space_utilization:ratio',
    spaceAvailable: 'node:disk_space_available:',
    inodeUtilization: 'node:disk_inode_utilization:ratio',
    iopsRead: 'node:data_volume_iops_reads:sum',
    iopsWrite: 'node:data_volume_iops_writes:sum',
    throughputRead: 'node:data_volume_throughput_bytes_read:sum',
    throughputWrite: 'node:data_volume_throughput_bytes_write:sum',
  },
  pod: { utilization: 'node:pod_utilization:ratio', abnormalRatio: 'node:pod_abnormal:ratio' },
};
