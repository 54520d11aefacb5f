// A CRD has one conversion webhook and no selector, so it cannot be muted. We point it at us instead.
import * as z from 'zod';
import { fieldsOf, tryParseJson } from '../k8s/json.js';
import { qualifiedName, type Crd } from '../k8s/resource.js';
import type { ClientConfig } from '../k8s/webhook-configuration.js';
import type { Conversion } from '../webhooks/family.js';
import { CONVERSIONS } from '../webhooks/index.js';
import { annotated, ourWebhooks, registeredAddress, type Configurations } from './configurations.js';
import { addressOf, type WebhookAddress } from './webhook-address.js';

/** On a CRD that we have repointed. docs/design/takeover.md has its format. */
export const CONVERSION_ANNOTATION = 'ks-admission/conversion';
const FORMAT = 1;

export const CONVERTED_CRD_NAMES = CONVERSIONS.flatMap(({ resources }) => resources.map(qualifiedName));

/** Every object that can tell the API server to call us. */
export interface Registrations {
  readonly configurations: Configurations;
  readonly crds: readonly Crd[];
}

const savedSchema = z.object({
  format: z.literal(FORMAT),
  /** Where we pointed the CRD. */
  address: z.string(),
  clientConfig: z.looseObject({
    service: z.looseObject({ namespace: z.string(), name: z.string() }),
    caBundle: z.string().optional(),
  }),
});

/** One of the CRDs that we may repoint, as it stands. */
export interface CrdConversion {
  readonly crd: Crd;
  readonly name: string;
  readonly conversion: Conversion;
  readonly clientConfig: ClientConfig;
  readonly calls: 'original' | 'us' | 'other';
  /** The clientConfig that it had before we repointed it. */
  readonly saved?: ClientConfig;
  /** A later release wrote the annotation, so this one cannot restore the CRD. */
  readonly hasNewerFormat: boolean;
}

const withoutPort = (address: WebhookAddress | undefined): string | undefined =>
  address?.replace(/:\d+$/, '');

export function conversionsIn({ configurations, crds }: Registrations): CrdConversion[] {
  return crds.flatMap((crd) => {
    const { name } = crd.metadata;
    const conversion = CONVERSIONS.find(({ resources }) =>
      resources.some((type) => qualifiedName(type) === name),
    );
    if (!conversion) return [];
    const clientConfig = crd.spec?.conversion?.webhook?.clientConfig ?? {};
    const annotation = fieldsOf(tryParseJson(crd.metadata.annotations?.[CONVERSION_ANNOTATION]));
    const saved = savedSchema.safeParse(annotation).data;
    const address = addressOf(clientConfig);

    const { service } = clientConfig;
    const callsOriginal = service?.name === conversion.server.name && service.path === conversion.path;
    // The address of our webhooks identifies a CRD that has lost its annotation.
    const callsUs =
      address !== undefined &&
      (withoutPort(address) === withoutPort(saved?.address) || address === registeredAddress(configurations));
    const calls = callsOriginal ? 'original' : callsUs ? 'us' : 'other';
    const hasNewerFormat = Number(annotation.format) > FORMAT;
    return [{ crd, name, conversion, clientConfig, calls, saved: saved?.clientConfig, hasNewerFormat }];
  });
}

export function repointedIn(all: Registrations): CrdConversion[] {
  return conversionsIn(all).filter(({ calls }) => calls === 'us');
}

/** The clientConfig of each of our webhooks, and of each CRD that calls us. */
export function ourClientConfigs(all: Registrations): ClientConfig[] {
  return [...ourWebhooks(all.configurations), ...repointedIn(all)].map(({ clientConfig }) => clientConfig);
}

export function withClientConfig(crd: Crd, clientConfig: ClientConfig): Crd {
  const { conversion } = crd.spec;
  const webhook = { ...conversion?.webhook, clientConfig };
  return { ...crd, spec: { ...crd.spec, conversion: { ...conversion, webhook } } } as Crd;
}

export function withSaved(crd: Crd, address: WebhookAddress, clientConfig: ClientConfig): Crd {
  return annotated(crd, {
    [CONVERSION_ANNOTATION]: JSON.stringify({ format: FORMAT, address, clientConfig }),
  });
}
