import * as z from 'zod';
import { parseDuration } from '../../go/duration.js';
import { quote } from '../../go/go-string.js';
import { DecodeError, decodeObject, int64, listOf, struct, text } from '../../k8s/decode.js';
import { perVersion, type KubeFedVersion } from './versions.js';

const delays = { availableDelay: text, unavailableDelay: text };
const gate = struct({ name: text, configuration: text });

// Durations are text here, and `decodeDuration` reads each of them once, where its value is needed.
const newestSpec = z.object({
  scope: text,
  controllerDuration: struct({ ...delays, cacheSyncTimeout: text }),
  leaderElect: struct({ leaseDuration: text, renewDeadline: text, retryPeriod: text, resourceLock: text }),
  featureGates: listOf(gate),
  clusterHealthCheck: struct({
    period: text,
    failureThreshold: int64,
    successThreshold: int64,
    timeout: text,
  }),
  syncController: struct({ maxConcurrentReconciles: int64, adoptResources: text }),
  statusController: struct({ maxConcurrentReconciles: int64 }),
});

export type ConfigSpec = z.output<typeof newestSpec>;
export type Gate = z.output<typeof gate>;

const schemaOf = perVersion((rules): z.ZodType<{ spec?: ConfigSpec | null }> => {
  let spec: z.ZodObject = newestSpec;
  if (!rules.cacheSyncTimeout) spec = spec.extend({ controllerDuration: struct(delays) });
  if (!rules.concurrency)
    spec = spec.extend({ syncController: struct({ adoptResources: text }) }).omit({ statusController: true });
  return z.object({ spec: spec.nullish() });
});

/** The fields of the spec that this version knows. The gates keep their unknown fields. */
export function decodeConfigSpec(object: unknown, version: KubeFedVersion): ConfigSpec | undefined {
  const { spec } = decodeObject(schemaOf(version), object);
  // The gates are taken as they were sent, because a loose schema's copy can cost more than the parsing did.
  if (spec?.featureGates) spec.featureGates = (object as { spec: ConfigSpec }).spec.featureGates;
  return spec ?? undefined;
}

/** Returns nanoseconds. */
export function decodeDuration(field: string, value: string): bigint {
  const duration = parseDuration(value);
  if (duration !== undefined) return duration;
  throw new DecodeError(
    `object.${field}: expected a duration such as 90s or 1h30m ` +
      `(units ns, us, ms, s, m and h; 292 years at most), got ${quote(value)}`,
  );
}
