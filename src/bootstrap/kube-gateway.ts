import { LEASE, SECRET } from '../k8s/builtin-resources.js';
import { parseCaBundle } from '../pki/pem.js';
import type { KubeObject, ResourceType } from '../k8s/resource.js';
import { CONFIGURATION_RESOURCE, type WebhookConfiguration } from '../k8s/webhook-configuration.js';
import { ApiError, hasStatus } from '../kube-client/api-error.js';
import type { CallOptions, KubeClient } from '../kube-client/client.js';
import type { ConfigurationChange } from './actions.js';
import { ourEntries } from '../registration/configurations.js';
import type { Gateway, Outcome } from './gateway.js';
import { SECRET_NAME } from '../registration/names.js';
import type { Snapshot } from './observation.js';
import { REPLICA_SELECTOR, type Lease } from './replicas/announcement.js';
import { describeCa } from './trust/authority.js';
import { withIntent, type Intent } from './trust/intent.js';
import type { Keyring } from './trust/keyring.js';
import { blankSecret, readSecret, withKeyring, type Secret, type StoredSecret } from './trust/secret.js';

/** The gateway of a real cluster. */
export class KubeGateway implements Gateway {
  private lastSecret: StoredSecret | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly namespace: string,
    private readonly options: CallOptions = {},
  ) {}

  async readSecret(): Promise<StoredSecret | undefined> {
    const object = await this.client.get<Secret>(SECRET, SECRET_NAME, this.namespace, this.options);
    const version = ({ metadata }: Secret): string => `${metadata.uid} ${metadata.resourceVersion}`;
    // Checking the keys takes milliseconds of the time that reviews need.
    const isKnown = object && this.lastSecret && version(object) === version(this.lastSecret.object);
    if (!isKnown) this.lastSecret = object && readSecret(object);
    return this.lastSecret;
  }

  async readConfigurations(): Promise<Pick<Snapshot, 'configurations' | 'published'>> {
    const list = (type: ResourceType): Promise<WebhookConfiguration[]> =>
      this.client.list(type, {}, this.options);
    const [validating, mutating] = await Promise.all([
      list(CONFIGURATION_RESOURCE.validating),
      list(CONFIGURATION_RESOURCE.mutating),
    ]);
    const configurations = { validating, mutating };
    const bundles = new Set(ourEntries(configurations).map(({ clientConfig }) => clientConfig.caBundle));
    return { configurations, published: [...bundles].flatMap(parseCaBundle).map(describeCa) };
  }

  readLeases(): Promise<Lease[]> {
    return this.client.list(
      LEASE,
      { namespace: this.namespace, labelSelector: REPLICA_SELECTOR },
      this.options,
    );
  }

  writeSecret(base: StoredSecret | undefined, intent: Intent, keyring?: Keyring): Promise<Outcome> {
    const secret = withIntent(base?.object ?? blankSecret(this.namespace), intent);
    return this.write(SECRET, keyring ? withKeyring(secret, keyring) : secret);
  }

  async change({ kind, type, configuration }: ConfigurationChange): Promise<Outcome> {
    const resource = CONFIGURATION_RESOURCE[type];
    try {
      return await (kind === 'write'
        ? this.write(resource, configuration)
        : this.remove(resource, configuration));
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const advice = `Add "${configuration.metadata.name}" to the resourceNames for ${resource.plural} in this account's ClusterRole`;
      throw new ApiError(403, `${error.message}. ${advice}.`);
    }
  }

  writeLease(lease: Lease): Promise<Outcome> {
    return this.write(LEASE, lease);
  }

  removeLease(lease: Lease): Promise<Outcome> {
    return this.remove(LEASE, lease);
  }

  private async write(type: ResourceType, object: KubeObject): Promise<Outcome> {
    const read = object.metadata.resourceVersion;
    try {
      const stored = await this.send(type, object);
      return stored.metadata.resourceVersion === read ? 'unchanged' : 'written';
    } catch (error) {
      // On a create, a 404 means that the namespace is missing.
      if (hasStatus(error, 409) || (read !== undefined && hasStatus(error, 404))) return 'lost';
      throw error;
    }
  }

  private send(type: ResourceType, object: KubeObject): Promise<KubeObject> {
    if (object.metadata.resourceVersion !== undefined) return this.client.update(type, object, this.options);
    if (type === LEASE) return this.client.create(type, object, this.options);
    return this.client.createByName(type, object, this.options);
  }

  private async remove(type: ResourceType, object: KubeObject): Promise<Outcome> {
    // A finalizer is holding it, and another delete would change nothing.
    if (object.metadata.deletionTimestamp) return 'unchanged';
    try {
      return (await this.client.delete(type, object, this.options)) ? 'written' : 'lost';
    } catch (error) {
      if (hasStatus(error, 409)) return 'lost';
      throw error;
    }
  }
}
