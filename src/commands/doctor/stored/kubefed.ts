import jsonPatch, { type Operation } from 'fast-json-patch';
import { fieldsAt, type JsonObject } from '../../../k8s/json.js';
import { qualifiedName, type KubeObject, type ResourceType } from '../../../k8s/resource.js';
import { shellWord } from '../../../output/terminal.js';
import type { ClusterView } from '../../../webhooks/cluster-view.js';
import { KUBEFED_CONFIG } from '../../../webhooks/kubefed/resources.js';
import type { KubeFedVersion } from '../../../webhooks/kubefed/versions.js';
import { OfflineCluster } from '../../../webhooks/offline/cluster.js';
import { joined, type Finding, type FixStep } from '../findings.js';
import type { ObjectName, Shell } from '../shell.js';
import type { RegisteredWebhook } from '../webhooks.js';
import { judgeCreation, objectionTo, webhookFor } from './judge.js';

export interface KubeFedContext {
  readonly rules: { readonly version: KubeFedVersion; readonly reason: string; readonly guessed: boolean };
  readonly webhooks: readonly RegisteredWebhook[];
  readonly shell: Shell;
}

const CONTROLLER_STOPS = {
  en: "KubeFed's controller does not start with an invalid configuration.",
  zh: '配置不合法时，KubeFed 控制器无法启动。',
};

type CorrectedConfig = KubeObject & { spec: JsonObject };

const nameOf = (type: ResourceType, { metadata: { name, namespace } }: KubeObject): ObjectName => ({
  resource: qualifiedName(type),
  name,
  namespace,
});

/** A namespace-scoped install shows in the names of its webhook configurations. */
function scopeFor(config: KubeObject, webhooks: readonly RegisteredWebhook[]): unknown {
  const { scope } = fieldsAt(config, 'spec');
  if (scope === 'Cluster' || scope === 'Namespaced') return scope;
  const scoped = `${webhookFor(KUBEFED_CONFIG, 'validating').shipped.configuration}-${config.metadata.namespace}`;
  return webhooks.some(({ configuration }) => configuration === scoped) ? 'Namespaced' : 'Cluster';
}

/** The KubeFedConfig with a scope and its defaults, if it lacks nothing else. */
async function corrected(
  stored: KubeObject,
  scope: unknown,
  cluster: ClusterView,
): Promise<CorrectedConfig | undefined> {
  const { name, namespace, labels, annotations } = stored.metadata;
  const draft: CorrectedConfig = {
    apiVersion: stored.apiVersion,
    kind: stored.kind,
    metadata: { name, namespace, labels, annotations },
    spec: { ...fieldsAt(stored, 'spec'), scope },
  };
  const defaults = await judgeCreation(webhookFor(KUBEFED_CONFIG, 'mutating'), draft, cluster);
  if (!defaults.allowed) return undefined;
  const config = jsonPatch.applyPatch(draft, (defaults.patch ?? []) as Operation[], false, false).newDocument;
  return (await objectionTo(KUBEFED_CONFIG, config, cluster)) === undefined ? config : undefined;
}

function storeCorrected(stored: KubeObject, config: CorrectedConfig, shell: Shell): FixStep {
  const object = nameOf(KUBEFED_CONFIG, stored);
  if (config.spec.scope === fieldsAt(stored, 'spec').scope) {
    const patch = shell.on(object, 'patch', '--type=merge', '-p', JSON.stringify({ spec: config.spec }));
    return {
      advice: { en: 'Fill in the defaults.', zh: '补上默认值。' },
      command: shell.afterBackup(object, patch),
    };
  }
  const scope = String(config.spec.scope);
  const replace = `printf %s ${shellWord(JSON.stringify(config))} | ${shell.kubectl('replace', '--force', '-f', '-')}`;
  return {
    advice: {
      en: `Delete it and create it anew, since KubeFed's webhook lets no scope change. Fix any failing webhook first, and check that ${scope} is the scope you want.`,
      zh: `KubeFed 的 webhook 不允许修改 scope，因此只能删除后重建。请先修复调用失败的 webhook，并确认 ${scope} 是你想要的 scope。`,
    },
    command: shell.afterBackup(object, replace),
  };
}

export async function examineKubeFed(
  type: ResourceType,
  objects: readonly KubeObject[],
  { rules, webhooks, shell }: KubeFedContext,
): Promise<Finding[]> {
  const cluster = new OfflineCluster([], { kubefedVersion: rules.version });
  const findings: Finding[] = [];
  for (const object of objects) {
    const objection = await objectionTo(type, object, cluster);
    if (objection === undefined) continue;
    const isConfig = type === KUBEFED_CONFIG;
    const config = isConfig ? await corrected(object, scopeFor(object, webhooks), cluster) : undefined;
    const edit = {
      advice: { en: 'Correct the fields that the evidence names.', zh: '修正依据中列出的字段。' },
      command: shell.on(nameOf(type, object), 'edit'),
    };
    const title = `${type.kind} ${object.metadata.namespace}/${object.metadata.name}`;
    const invalid = { en: `${title} is stored, but is not valid.`, zh: `${title} 已被写入，但并不合法。` };
    findings.push({
      cause: 'invalid-stored-object',
      certainty: rules.guessed ? 'likely' : 'confirmed',
      webhook: webhookFor(type, 'validating').shipped.entry,
      summary: isConfig ? joined(invalid, CONTROLLER_STOPS) : invalid,
      evidence: [objection, `Judged by the rules of KubeFed ${rules.version}, since ${rules.reason}.`],
      fix: [
        config ? storeCorrected(object, config, shell) : edit,
        { advice: { en: 'A takeover does not change stored objects.', zh: '接管不会改动已写入的对象。' } },
      ],
    });
  }
  return findings;
}
