import jsonPatch, { type Operation } from 'fast-json-patch';
import { isJsonObject, type JsonObject } from '../../../k8s/json.js';
import { qualifiedName, type KubeObject, type ResourceType } from '../../../k8s/resource.js';
import { shellWord } from '../../../output/terminal.js';
import { OfflineCluster } from '../../../webhooks/offline/cluster.js';
import type { ClusterView } from '../../../webhooks/cluster-view.js';
import type { KubeFedVersion } from '../../../webhooks/kubefed/versions.js';
import { KUBEFED_CONFIG } from '../../../webhooks/kubefed/resources.js';
import type { ObjectName, Shell } from '../cures/shell.js';
import type { Registered } from '../entries.js';
import type { Finding, Step } from '../finding.js';
import { judgeCreation, objectionTo, webhookFor } from './judge.js';

export interface KubeFedContext {
  readonly rules: { readonly version: KubeFedVersion; readonly reason: string; readonly guessed: boolean };
  readonly entries: readonly Registered[];
  readonly shell: Shell;
}

type Config = KubeObject & { spec: JsonObject };

const nameOf = (type: ResourceType, { metadata: { name, namespace } }: KubeObject): ObjectName => ({
  resource: qualifiedName(type),
  name,
  namespace,
});

function specOf(object: KubeObject): JsonObject {
  return 'spec' in object && isJsonObject(object.spec) ? object.spec : {};
}

/** A namespace-scoped install shows in the names of its webhook configurations. */
function scopeFor(config: KubeObject, entries: readonly Registered[]): unknown {
  const { scope } = specOf(config);
  if (scope === 'Cluster' || scope === 'Namespaced') return scope;
  const scoped = `${webhookFor(KUBEFED_CONFIG, 'validating').shipped.configuration}-${config.metadata.namespace}`;
  return entries.some(({ configuration }) => configuration === scoped) ? 'Namespaced' : 'Cluster';
}

/** The KubeFedConfig with a scope and its defaults, if it lacks nothing else. */
async function corrected(
  stored: KubeObject,
  scope: unknown,
  cluster: ClusterView,
): Promise<Config | undefined> {
  const { name, namespace, labels, annotations } = stored.metadata;
  const draft: Config = {
    apiVersion: stored.apiVersion,
    kind: stored.kind,
    metadata: { name, namespace, labels, annotations },
    spec: { ...specOf(stored), scope },
  };
  const defaults = await judgeCreation(webhookFor(KUBEFED_CONFIG, 'mutating'), draft, cluster);
  if (!defaults.allowed) return undefined;
  const config = jsonPatch.applyPatch(draft, (defaults.patch ?? []) as Operation[], false, false).newDocument;
  return (await objectionTo(KUBEFED_CONFIG, config, cluster)) === undefined ? config : undefined;
}

function storeCorrected(stored: KubeObject, config: Config, shell: Shell): Step {
  const object = nameOf(KUBEFED_CONFIG, stored);
  if (config.spec.scope === specOf(stored).scope) {
    const patch = shell.on(object, 'patch', '--type=merge', '-p', JSON.stringify({ spec: config.spec }));
    return { advice: 'Fill in the defaults.', command: shell.afterBackup(object, patch) };
  }
  const replace = `printf %s ${shellWord(JSON.stringify(config))} | ${shell.kubectl('replace', '--force', '-f', '-')}`;
  return {
    advice: `Delete it and create it anew, since KubeFed's webhook lets no scope change. Cure any failing webhook first, and check that ${String(config.spec.scope)} is the scope you want.`,
    command: shell.afterBackup(object, replace),
  };
}

export async function examineKubeFed(
  type: ResourceType,
  objects: readonly KubeObject[],
  { rules, entries, shell }: KubeFedContext,
): Promise<Finding[]> {
  const cluster = new OfflineCluster([], { kubefedVersion: rules.version });
  const findings: Finding[] = [];
  for (const object of objects) {
    const objection = await objectionTo(type, object, cluster);
    if (objection === undefined) continue;
    const isConfig = type === KUBEFED_CONFIG;
    const config = isConfig ? await corrected(object, scopeFor(object, entries), cluster) : undefined;
    const edit = {
      advice: 'Correct the fields that the evidence names.',
      command: shell.on(nameOf(type, object), 'edit'),
    };
    const { name, namespace } = object.metadata;
    findings.push({
      cause: 'invalid-stored-object',
      certainty: rules.guessed ? 'likely' : 'confirmed',
      webhook: webhookFor(type, 'validating').shipped.entry,
      summary: `${type.kind} ${namespace}/${name} is stored, but is not valid.${isConfig ? " KubeFed's controller does not start with an invalid configuration." : ''}`,
      evidence: [objection, `Judged by the rules of KubeFed ${rules.version}, since ${rules.reason}.`],
      fix: [
        config ? storeCorrected(object, config, shell) : edit,
        { advice: 'A takeover does not change stored objects.' },
      ],
    });
  }
  return findings;
}
