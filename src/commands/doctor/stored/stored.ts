import { messageOf } from '../../../output/errors.js';
import { qualifiedName, type KubeObject, type ResourceType } from '../../../k8s/resource.js';
import type { KubeClient } from '../../../kube-client/client.js';
import { detectKubeFed } from '../../../webhooks/kubefed/live/detection.js';
import type { KubeFedVersion } from '../../../webhooks/kubefed/versions.js';
import {
  FEDERATED_TYPE_CONFIG,
  KUBEFED_CLUSTER,
  KUBEFED_CONFIG,
} from '../../../webhooks/kubefed/resources.js';
import { USER } from '../../../webhooks/users/resources.js';
import type { Shell } from '../shell.js';
import type { RegisteredWebhook } from '../webhooks.js';
import type { Finding, NotRun } from '../findings.js';
import { groupBy } from '../../group-by.js';
import { examineKubeFed, type KubeFedContext } from './kubefed.js';
import { examineUsers } from './users.js';

export interface StoredResult {
  readonly judged: number;
  readonly findings: readonly Finding[];
  readonly notRun: readonly NotRun[];
}

export interface StoredOptions {
  readonly webhooks: readonly RegisteredWebhook[];
  readonly shell: Shell;
  readonly kubefedVersion?: KubeFedVersion;
}

async function rulesIn(client: KubeClient, namespace: string): Promise<KubeFedContext['rules']> {
  const search = { namespaces: [namespace], previous: undefined, signal: new AbortController().signal };
  const { version, reason, source } = await detectKubeFed(client, search);
  return { version, reason, guessed: source === undefined };
}

/** Judges the stored Users and KubeFed objects. One that got in while no webhook ran may be invalid. */
export async function examineStored(client: KubeClient, options: StoredOptions): Promise<StoredResult> {
  const { webhooks, shell, kubefedVersion } = options;

  async function findingsOf(type: ResourceType, objects: KubeObject[]): Promise<Finding[]> {
    if (type === USER) return examineUsers(objects, webhooks, shell);
    // Each namespace may hold a KubeFed of its own version.
    const byNamespace = groupBy(objects, ({ metadata }) => metadata.namespace ?? '');
    const installs = [...byNamespace].map(async ([namespace, group]) => {
      const rules = kubefedVersion
        ? { version: kubefedVersion, reason: '--kubefed-version says so', guessed: false }
        : await rulesIn(client, namespace);
      return examineKubeFed(type, group, { rules, webhooks, shell });
    });
    return (await Promise.all(installs)).flat();
  }

  async function examineType(type: ResourceType): Promise<StoredResult> {
    try {
      const objects = await client.list(type);
      return { judged: objects.length, findings: await findingsOf(type, objects), notRun: [] };
    } catch (error) {
      const notRun = [{ check: `stored ${qualifiedName(type)}`, reason: messageOf(error) }];
      return { judged: 0, findings: [], notRun };
    }
  }

  const results = await Promise.all(
    [USER, KUBEFED_CONFIG, KUBEFED_CLUSTER, FEDERATED_TYPE_CONFIG].map(examineType),
  );
  return {
    judged: results.reduce((sum, { judged }) => sum + judged, 0),
    findings: results.flatMap(({ findings }) => findings),
    notRun: results.flatMap(({ notRun }) => notRun),
  };
}
