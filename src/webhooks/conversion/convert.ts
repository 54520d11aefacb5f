import * as z from 'zod';
import { decode, listOf, stringMap, struct, text } from '../../k8s/decode.js';
import type { JsonObject } from '../../k8s/json.js';
import { configChannels, labelSelector, receiverChannels, TO_V1BETA1, TO_V1BETA2 } from './channels.js';
import { NOTIFICATION_CONFIG, NOTIFICATION_RECEIVER } from './resources.js';

const DIRECTIONS = new Map([
  ['types.kubefed.io/v1beta1', TO_V1BETA1],
  ['types.kubefed.io/v1beta2', TO_V1BETA2],
]);
const CHANNELS = new Map([
  [NOTIFICATION_CONFIG.kind, configChannels],
  [NOTIFICATION_RECEIVER.kind, receiverChannels],
]);

// These parts are the same in both versions. They are checked, and then copied from the object as it was sent.
const commonSchema = z.object({
  apiVersion: text,
  kind: text,
  metadata: struct({ name: text, labels: stringMap, annotations: stringMap, finalizers: listOf(text) }),
  spec: struct({
    template: struct({ metadata: struct({}) }),
    placement: struct({ clusters: listOf(struct({ name: text })), clusterSelector: labelSelector }),
    overrides: listOf(
      struct({ clusterName: text, clusterOverrides: listOf(struct({ op: text, path: text })) }),
    ),
  }),
  status: struct({}),
});

type TemplateSchema = z.ZodType<{ spec?: { template?: { spec?: unknown } | null } | null }>;

const inTemplate = (spec: z.ZodType): TemplateSchema =>
  z.object({ spec: struct({ template: struct({ spec }) }) });

// Most clusters never convert anything, so each schema is built when it is first needed.
const channelSchemas = new Map<string, TemplateSchema>();

function known<Value>(choices: Map<string, Value>, name: string, what: string): Value {
  const value = choices.get(name);
  if (value) return value;
  throw new Error(`unknown ${what} ${JSON.stringify(name)}: expected ${[...choices.keys()].join(' or ')}`);
}

/** Converts a FederatedNotificationConfig or a FederatedNotificationReceiver, in either direction. */
export function convertNotification(object: JsonObject, desiredAPIVersion: string): JsonObject {
  const { apiVersion, kind } = decode(commonSchema, object, 'object');
  const channelsOf = known(CHANNELS, kind ?? '', 'kind');
  known(DIRECTIONS, apiVersion ?? '', 'apiVersion');
  const direction = known(DIRECTIONS, desiredAPIVersion, 'desiredAPIVersion');
  if (apiVersion === desiredAPIVersion) return object;

  const key = `${kind} ${desiredAPIVersion}`;
  const schema = channelSchemas.get(key) ?? inTemplate(channelsOf(direction));
  channelSchemas.set(key, schema);
  const spec = object.spec as { template?: JsonObject | null } | null | undefined;
  const channels = decode(schema, object, 'object').spec?.template?.spec ?? {};
  return {
    ...object,
    apiVersion: desiredAPIVersion,
    spec: { ...spec, template: { ...spec?.template, spec: channels } },
  };
}
