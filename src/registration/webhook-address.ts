import type { ClientConfig } from '../k8s/webhook-configuration.js';

/** Where the API server calls us: `https://host:port`, or `service/name:port` in our namespace. */
export type WebhookAddress = string;

const SERVICE_ADDRESS = /^service\/([a-z0-9-]+):(\d+)$/;

export function serviceAddress(name: string, port: number): WebhookAddress {
  return `service/${name}:${port}`;
}

export function isAddress(text: string): boolean {
  return (
    SERVICE_ADDRESS.test(text) ||
    (text.startsWith('https://') && URL.canParse(text) && new URL(text).origin === text)
  );
}

export function clientConfigOf(address: WebhookAddress, namespace: string, path: string): ClientConfig {
  const [, name, port] = SERVICE_ADDRESS.exec(address) ?? [];
  return name ? { service: { namespace, name, path, port: Number(port) } } : { url: address + path };
}

export function addressOf({ service, url = '' }: ClientConfig): WebhookAddress | undefined {
  if (service) return serviceAddress(service.name, service.port ?? 443);
  return URL.canParse(url) ? new URL(url).origin : undefined;
}

/** The names for a serving certificate. Loopback is among them, for checks through a port-forward. */
export function hostsOf(address: WebhookAddress, namespace: string): string[] {
  const [, name] = SERVICE_ADDRESS.exec(address) ?? [];
  const host = name ? `${name}.${namespace}.svc` : new URL(address).hostname.replace(/^\[|\]$/g, '');
  return [host, 'localhost', '127.0.0.1', '::1'];
}
