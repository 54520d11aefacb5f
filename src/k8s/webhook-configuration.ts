import { MUTATING_CONFIGURATION, VALIDATING_CONFIGURATION } from './builtin-resources.js';
import type { KubeObject, ResourceType } from './resource.js';

export const WEBHOOK_TYPES = ['validating', 'mutating'] as const;
export type WebhookType = (typeof WEBHOOK_TYPES)[number];

export const CONFIGURATION_RESOURCE: Record<WebhookType, ResourceType> = {
  validating: VALIDATING_CONFIGURATION,
  mutating: MUTATING_CONFIGURATION,
};

export interface LabelExpression {
  key: string;
  operator: string;
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: LabelExpression[];
}

export interface Rule {
  operations: string[];
  apiGroups: string[];
  apiVersions: string[];
  resources: string[];
  scope?: string;
}

export interface ClientConfig {
  url?: string;
  service?: { namespace: string; name: string; port?: number; path?: string };
  /** Base64 of one or more PEM certificates. */
  caBundle?: string;
}

/** One item of a configuration's `webhooks`. */
export interface WebhookEntry {
  name: string;
  clientConfig: ClientConfig;
  rules?: Rule[];
  failurePolicy?: string;
  matchPolicy?: string;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  matchConditions?: { name: string; expression: string }[];
  sideEffects?: string;
  timeoutSeconds?: number;
  admissionReviewVersions?: string[];
  reinvocationPolicy?: string;
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: WebhookEntry[];
}

export function pathOf({ clientConfig: { service, url } }: Pick<WebhookEntry, 'clientConfig'>): string {
  if (service) return service.path ?? '/';
  return url !== undefined && URL.canParse(url) ? new URL(url).pathname : '/';
}
