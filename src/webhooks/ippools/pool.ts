import * as z from 'zod';

export const DEFAULT_LABEL = 'ippool.network.kubesphere.io/default';

const text = z.string().nullish();
const integer = z.int().nullish();

export const poolSchema = z
  .object({
    metadata: z.object({ name: text, labels: z.record(z.string(), text).nullish() }).nullish(),
    spec: z
      .object({
        type: text,
        cidr: text,
        blockSize: integer,
        rangeStart: text,
        rangeEnd: text,
        vlanConfig: z.object({ vlanId: z.uint32().nullish() }).nullish(),
      })
      .nullish(),
    status: z.object({ allocations: integer }).nullish(),
  })
  .transform(({ metadata, spec, status }) => ({
    name: metadata?.name ?? '',
    hasDefaultLabel: metadata?.labels?.[DEFAULT_LABEL] !== undefined,
    id: poolId(spec?.type ?? '', spec?.vlanConfig?.vlanId ?? 0),
    type: spec?.type ?? '',
    cidr: spec?.cidr ?? '',
    blockSize: spec?.blockSize ?? 0,
    rangeStart: spec?.rangeStart ?? '',
    rangeEnd: spec?.rangeEnd ?? '',
    allocations: status?.allocations ?? 0,
  }));

export type Pool = z.output<typeof poolSchema>;

/** Pools with one ID share an address space, and may not overlap. */
function poolId(type: string, vlanId: number): number {
  if (type === 'vlan') return vlanId + 1;
  if (type === 'porter') return 4098;
  return type === 'calico' ? 4099 : 0;
}
