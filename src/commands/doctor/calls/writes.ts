import { NAMESPACE } from '../../../k8s/builtin-resources.js';
import { qualifiedName, type KubeObject, type ResourceType } from '../../../k8s/resource.js';
import type { WebhookEntry } from '../../../k8s/webhook-configuration.js';
import type { KubeClient, Page } from '../../../kube-client/client.js';
import { resourcePath } from '../../../kube-client/paths.js';
import { KUBEFED_WEBHOOK } from '../../../webhooks/original-servers.js';
import type { Registered } from '../entries.js';
import { hasRuleFor, labelsFor, receives, selectsAll, type WriteTraits } from './matching.js';
import type { Sample } from '../../../webhooks/family.js';
import { FAMILIES } from '../../../webhooks/index.js';

const SAMPLES = FAMILIES.flatMap(({ samples }) => samples);

/** A creation of a sample, or an update that changes nothing in a stored object. */
export interface Write extends WriteTraits {
  readonly name: string;
  readonly namespace?: string;
  readonly spec?: object;
}

const STORED_CANDIDATES = 20;

/** Finds a write that the API server will send to a given entry. */
export class WritePlanner {
  private namespaceList?: Promise<KubeObject[]>;

  constructor(
    private readonly client: KubeClient,
    private readonly entries: readonly Registered[],
  ) {}

  /** Throws, with the reason, when there is none. */
  async writeFor({ entry, type }: Registered): Promise<Write> {
    const sample = SAMPLES.find((candidate) => hasRuleFor(entry, candidate.type, 'CREATE'));
    if (!sample) return this.update(entry);
    const creation = await this.creation(entry, sample);
    // A failing mutating entry would hide this one, and KubeFed's does not see updates.
    const behindMutation =
      type === 'validating' &&
      this.entries.some((other) => other.type === 'mutating' && receives(other.entry, creation));
    return behindMutation && sample.type.group ? this.update(entry).catch(() => creation) : creation;
  }

  /** The namespaces to try. Without the right to list them, an entry that selects all can still be called. */
  private async namespaces(entry: WebhookEntry): Promise<KubeObject[]> {
    try {
      const all = await (this.namespaceList ??= this.client.list(NAMESPACE));
      return all.filter(({ metadata }) => !metadata.deletionTimestamp);
    } catch (error) {
      if (selectsAll(entry.namespaceSelector)) return [{ metadata: { name: 'default' } }];
      throw error;
    }
  }

  private async creation(entry: WebhookEntry, sample: Sample): Promise<Write> {
    const write = { ...sample, operation: 'CREATE', labels: labelsFor(entry.objectSelector) } as const;
    const home = sample.type.group ? KUBEFED_WEBHOOK.namespace : 'default';
    const places: Write[] = sample.type.namespaced
      ? (await this.namespaces(entry)).map(({ metadata }) => ({
          ...write,
          namespace: metadata.name,
          namespaceLabels: metadata.labels ?? {},
        }))
      : [write];
    const reaching = places.filter((place) => receives(entry, place));
    const chosen = reaching.find(({ namespace }) => namespace === home) ?? reaching[0];
    if (!chosen) throw new Error('its selectors match no namespace or object');
    return chosen;
  }

  private async update(entry: WebhookEntry): Promise<Write> {
    const type = updatedType(entry);
    if (!type) throw new Error('doctor knows no write that its rules match');
    const query = { limit: STORED_CANDIDATES };
    const { items } = await this.client.request<Page<KubeObject>>('GET', resourcePath(type), { query });
    for (const { kind = '', metadata } of items) {
      const { name, namespace, labels = {} } = metadata;
      const write: Write = {
        type: { ...type, kind, namespaced: namespace !== undefined },
        operation: 'UPDATE',
        name,
        namespace,
        labels,
        namespaceLabels: namespace === undefined ? undefined : await this.labelsOf(namespace, entry),
      };
      if (receives(entry, write)) return write;
    }
    throw new Error(`there is no stored object in ${qualifiedName(type)} to update`);
  }

  private async labelsOf(namespace: string, entry: WebhookEntry): Promise<Record<string, string>> {
    const namespaces = await this.namespaces(entry);
    return namespaces.find(({ metadata }) => metadata.name === namespace)?.metadata.labels ?? {};
  }
}

/** The first resource that an entry names for UPDATE. Its kind and scope are not known until one is read. */
function updatedType({ rules = [] }: WebhookEntry): ResourceType | undefined {
  const isName = (text: string): boolean => /^[a-z0-9][a-z0-9.-]*$/.test(text);
  for (const { operations, apiGroups, apiVersions, resources } of rules) {
    const [group, version, plural] = [apiGroups, apiVersions, resources].map((names) => names.find(isName));
    if (group && version && plural && (operations.includes('UPDATE') || operations.includes('*'))) {
      return { group, version, plural, kind: '', namespaced: false };
    }
  }
  return undefined;
}
