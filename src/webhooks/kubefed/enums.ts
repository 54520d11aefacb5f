export const SCOPES: readonly string[] = ['Cluster', 'Namespaced'];
export const SWITCH: readonly string[] = ['Enabled', 'Disabled'];
