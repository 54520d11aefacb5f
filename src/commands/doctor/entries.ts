import { CONFIGURATION_NAME, OWNER_ANNOTATION } from '../../registration/names.js';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { isMuted } from '../../registration/mute.js';
import {
  CONFIGURATION_RESOURCE,
  pathOf,
  type WebhookConfiguration,
  type WebhookEntry,
  type WebhookType,
} from '../../k8s/webhook-configuration.js';
import { hasStatus } from '../../kube-client/api-error.js';
import type { KubeClient } from '../../kube-client/client.js';
import { KS_CONTROLLER_MANAGER, KUBEFED_WEBHOOK } from '../../webhooks/original-servers.js';
import { webhookAt } from '../../webhooks/index.js';
import type { OriginalServer } from '../../webhooks/family.js';

/** An entry, and where it is registered. */
export interface Registered {
  readonly type: WebhookType;
  readonly configuration: string;
  readonly entry: WebhookEntry;
  /** For an entry of ks-admission: the namespace of its install. */
  readonly owner?: string;
}

export function originalServerNamed(service: string | undefined): OriginalServer | undefined {
  return [KS_CONTROLLER_MANAGER, KUBEFED_WEBHOOK].find(({ name }) => name === service);
}

/** What a log, too, shows of an entry. */
interface Identity {
  readonly name: string;
  readonly service?: { readonly name: string };
  readonly owner?: string;
}

export function identityOf({ entry, owner }: Registered): Identity {
  return { name: entry.name, service: entry.clientConfig.service, owner };
}

/** Of KubeSphere, KubeFed or ks-admission. */
export function isFamiliar({ name, service, owner }: Identity): boolean {
  return (
    owner !== undefined ||
    originalServerNamed(service?.name) !== undefined ||
    /\.(kubesphere|kubefed)\.io$/.test(name)
  );
}

/** The name that the API server asks for, and checks in the certificate. */
export function hostOf({ clientConfig: { service, url = '' } }: WebhookEntry): string {
  if (service) return `${service.name}.${service.namespace}.svc`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : url;
}

export function portOf({ clientConfig: { service, url = '' } }: WebhookEntry): number {
  return service?.port ?? ((URL.canParse(url) && Number(new URL(url).port)) || 443);
}

export function shareServer(a: Registered, b: Registered): boolean {
  return hostOf(a.entry) === hostOf(b.entry) && portOf(a.entry) === portOf(b.entry);
}

export function hasSuccessor(original: Registered, all: readonly Registered[]): boolean {
  const webhook = webhookAt(pathOf(original.entry));
  return (
    webhook !== undefined &&
    all.some(({ owner, entry }) => owner && !isMuted(entry) && webhookAt(pathOf(entry)) === webhook)
  );
}

async function listOfType(client: KubeClient, type: WebhookType, namespace: string): Promise<Registered[]> {
  const entries: Registered[] = [];
  // Not `list`, which reads a 404 as an empty list: that would give a wrong server a clean bill.
  for await (const { items } of client.pages<WebhookConfiguration>(CONFIGURATION_RESOURCE[type])) {
    for (const { metadata, webhooks = [] } of items) {
      const ours = metadata.name === CONFIGURATION_NAME;
      const owner = ours ? metadata.annotations?.[OWNER_ANNOTATION] || namespace : undefined;
      for (const entry of webhooks) entries.push({ type, configuration: metadata.name, entry, owner });
    }
  }
  return entries;
}

/** Every entry in the cluster, mutating ones first, as the API server calls them. */
export async function listEntries(client: KubeClient, namespace: string): Promise<Registered[]> {
  try {
    const types = ['mutating', 'validating'] as const;
    return (await Promise.all(types.map((type) => listOfType(client, type, namespace)))).flat();
  } catch (error) {
    const next = hasStatus(error, 403)
      ? 'Use an account that may list them'
      : 'Check --kubeconfig and --context';
    throw new CannotRunError(
      `cannot list the webhook configurations: ${messageOf(error)}\n${next}, or give the error text to doctor --explain.`,
    );
  }
}
