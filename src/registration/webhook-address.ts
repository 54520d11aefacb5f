import type { ClientConfig } from '../k8s/webhook-configuration.js';

/** Where the API server calls us: `https://host:port`, or `service/name:port` in our namespace. */
export type WebhookAddress = string;

const SERVICE_TARGET = /^service\/([a-z0-9-]+):(\d+)$/;

export function serviceTarget(name: string, port: number): WebhookAddress {
  return `service/${name}:${port}`;
}

export function isTarget(text: string): boolean {
  return (
    SERVICE_TARGET.test(text) ||
    (text.startsWith('https://') && URL.canParse(text) && new URL(text).origin === text)
  );
}

export function clientConfigOf(target: WebhookAddress, namespace: string, path: string): ClientConfig {
  const [, name, port] = SERVICE_TARGET.exec(target) ?? [];
  return name ? { service: { namespace, name, path, port: Number(port) } } : { url: target + path };
}

export function targetOf({ service, url = '' }: ClientConfig): WebhookAddress | undefined {
  if (service) return serviceTarget(service.name, service.port ?? 443);
  return URL.canParse(url) ? new URL(url).origin : undefined;
}

/** The names for a serving certificate. Loopback is among them, for checks through a port-forward. */
export function hostsOf(target: WebhookAddress, namespace: string): string[] {
  const [, name] = SERVICE_TARGET.exec(target) ?? [];
  const host = name ? `${name}.${namespace}.svc` : new URL(target).hostname.replace(/^\[|\]$/g, '');
  return [host, 'localhost', '127.0.0.1', '::1'];
}
