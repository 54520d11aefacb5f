// The fields of `spec.template.spec` that both versions have. Decoding with these schemas is the conversion:
// it checks each field's type, leaves out the fields that are not named, and rewrites the credentials.
import * as z from 'zod';
import { int64, listOf, stringMap, struct, text } from '../../k8s/decode.js';

const flag = z.boolean().nullish();
const texts = listOf(text);
const secretKey = struct({ name: text, key: text, namespace: text });

export const labelSelector = struct({
  matchLabels: stringMap,
  matchExpressions: listOf(struct({ key: text, operator: text, values: texts })),
});

/** What differs between the two directions. */
export interface Direction {
  readonly credential: z.ZodType;
  /** For a field that only v1beta2 has. It is never in the result. */
  readonly v1beta2Only: (schema: z.ZodType) => z.ZodType;
}

const dropped = (schema: z.ZodType): z.ZodType => schema.transform(() => undefined).optional();

export const TO_V1BETA2: Direction = {
  credential: secretKey
    .transform((secretKeyRef) => (secretKeyRef ? { valueFrom: { secretKeyRef } } : undefined))
    .optional(),
  v1beta2Only: () => dropped(z.unknown()),
};

export const TO_V1BETA1: Direction = {
  // v1beta1 can only refer to a Secret, so an inline value is lost.
  credential: struct({ value: text, valueFrom: struct({ secretKeyRef: secretKey }) })
    .transform((credential) => credential?.valueFrom?.secretKeyRef ?? undefined)
    .optional(),
  v1beta2Only: dropped,
};

function tlsBlock({ credential }: Direction): z.ZodType {
  return struct({
    rootCA: credential,
    clientCertificate: struct({ cert: credential, key: credential }),
    serverName: text,
    insecureSkipVerify: flag,
  });
}

function newerChannels({ v1beta2Only }: Direction): z.ZodRawShape {
  const channel = v1beta2Only(struct({}));
  return { sms: channel, pushover: channel, feishu: channel };
}

export function configChannels(direction: Direction): z.ZodType {
  const { credential } = direction;
  const channel = (fields: z.ZodRawShape): z.ZodType => struct({ labels: stringMap, ...fields });
  return struct({
    dingtalk: channel({ conversation: struct({ appkey: credential, appsecret: credential }) }),
    email: channel({
      from: text,
      smartHost: struct({ host: text, port: int64 }),
      hello: text,
      authUsername: text,
      authIdentify: text,
      authPassword: credential,
      authSecret: credential,
      requireTLS: flag,
      tls: tlsBlock(direction),
    }),
    slack: channel({ slackTokenSecret: credential }),
    webhook: channel({}),
    wechat: channel({
      wechatApiUrl: text,
      wechatApiCorpId: text,
      wechatApiAgentId: text,
      wechatApiSecret: credential,
    }),
    ...newerChannels(direction),
  });
}

export function receiverChannels(direction: Direction): z.ZodType {
  const { credential, v1beta2Only } = direction;
  const channel = (name: string, fields: z.ZodRawShape): z.ZodRawShape => ({
    [name]: struct({
      enabled: flag,
      alertSelector: labelSelector,
      [`${name}ConfigSelector`]: labelSelector,
      template: v1beta2Only(text),
      tmplText: v1beta2Only(secretKey),
      ...fields,
    }),
  });
  return struct({
    ...channel('dingtalk', {
      conversation: struct({ chatids: texts }),
      chatbot: struct({
        webhook: credential,
        secret: credential,
        keywords: texts,
        atAll: v1beta2Only(flag),
        atMobiles: v1beta2Only(texts),
        atUsers: v1beta2Only(texts),
      }),
    }),
    ...channel('email', { to: texts }),
    ...channel('slack', { channels: texts }),
    ...channel('webhook', {
      url: text,
      service: struct({ namespace: text, name: text, path: text, port: int64, scheme: text }),
      httpConfig: struct({
        bearerToken: credential,
        proxyUrl: text,
        basicAuth: struct({ username: text, password: credential }),
        tlsConfig: tlsBlock(direction),
      }),
    }),
    ...channel('wechat', { toUser: texts, toParty: texts, toTag: texts }),
    ...newerChannels(direction),
  });
}
