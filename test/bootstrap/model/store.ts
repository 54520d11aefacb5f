// What etcd holds, with compare-and-swap, and what two API servers' admission caches hold of it.
import { ourConfiguration, ourEntries } from '../../../src/registration/configurations.js';
import type { Gateway } from '../../../src/bootstrap/gateway.js';
import { BACKDATE_MS, caBundleOf } from '../../../src/bootstrap/trust/keyring.js';
import { keyringIn } from '../../../src/bootstrap/trust/secret.js';
import { originalConfiguration } from '../../support/originals.js';

export const SETTLE_MS = 5000;
export const HOUR = 3_600_000;
export const LIFETIMES = { caMs: 1000 * HOUR, certificateMs: 20 * HOUR };

export class Store {
  now = Date.UTC(2030, 0, 1);
  uptime = 0;
  secret: any;
  leases: any[] = [];
  configurations: any = {
    validating: [this.stamp(originalConfiguration('user-email'), 1)],
    mutating: [this.stamp(originalConfiguration('kubefed-config-defaults'), 2)],
  };
  /** The changes that each API server has yet to see, after the state that it is using. */
  backlogs = [0, 1].map(() => [{ at: 0, configurations: this.configurations }]);
  /** Versions of our configurations that an administrator has spoilt, or that stem from such a version. */
  spoilt = new WeakSet<object>();
  deleted = new Set<string>();
  writes = 0;
  onPromotion = () => {};
  onEarlySigning = () => {};
  onEviction: (name: string) => void = () => {};

  private version = 2;
  private authorities = new Map<string, any>();

  private stamp(object, version = ++this.version) {
    return { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } };
  }

  mint(now: number) {
    const id = `ca${this.authorities.size}`;
    const validity = { notBefore: now - BACKDATE_MS, notAfter: now + LIFETIMES.caMs };
    this.authorities.set(`<${id}>`, { id, cert: `<${id}>`, ...validity });
    return { id, cert: `<${id}>`, key: 'key', certificateMs: LIFETIMES.certificateMs, ...validity };
  }

  authoritiesIn(caBundle = '') {
    return (atob(caBundle).match(/<\w+>/g) ?? []).map((cert) => this.authorities.get(cert));
  }

  get keyring() {
    return keyringIn(this.secret);
  }

  putSecret(intent, content) {
    this.secret = { object: this.stamp({ metadata: { name: 'secret' } }), intent, content };
  }

  /** With no object, deletes. */
  putConfiguration(type: string, name: string, object?: object) {
    const stored = object && this.stamp(object);
    const others = this.configurations[type].filter(({ metadata }) => metadata.name !== name);
    this.configurations = { ...this.configurations, [type]: stored ? [...others, stored] : others };
    for (const backlog of this.backlogs)
      backlog.push({ at: this.uptime, configurations: this.configurations });
    return stored;
  }

  catchUp(server: number, until = Infinity) {
    const backlog = this.backlogs[server];
    while (backlog.length > 1 && backlog[1].at <= until) backlog.shift();
  }

  private change({ kind, type, configuration }) {
    const { name, resourceVersion } = configuration.metadata;
    const current = this.configurations[type].find(({ metadata }) => metadata.name === name);
    if (current?.metadata.resourceVersion !== resourceVersion) return 'lost';
    const stored = this.putConfiguration(type, name, kind === 'write' ? configuration : undefined);
    if (stored && stored === ourConfiguration(this.configurations, type)) {
      // A create has no resourceVersion to guard it, so after a deletion a slow replica may bring back an old bundle.
      const bundle = this.keyring && caBundleOf(this.keyring);
      const isCurrent = stored.webhooks.every(({ clientConfig }) => clientConfig.caBundle === bundle);
      if (!isCurrent && (this.deleted.has(type) || this.spoilt.has(current))) this.spoilt.add(stored);
      this.deleted.delete(type);
    }
    this.writes++;
    return 'written';
  }

  private writeSecret(base, intent, keyring) {
    if (base?.object.metadata.resourceVersion !== this.secret?.object.metadata.resourceVersion) return 'lost';
    const promotes = keyring?.signing && keyring.signing.id !== this.keyring?.signing?.id;
    this.putSecret(intent, { state: 'intact', keyring, tidy: true });
    if (promotes) this.onPromotion();
    this.writes++;
    return 'written';
  }

  private putLease(lease, keep: boolean) {
    const { name, resourceVersion } = lease.metadata;
    const current = this.leases.find(({ metadata }) => metadata.name === name);
    const unconditional = !keep && resourceVersion === undefined;
    if (!unconditional && current?.metadata.resourceVersion !== resourceVersion) return 'lost';
    this.leases = [...this.leases.filter((other) => other !== current), ...(keep ? [this.stamp(lease)] : [])];
    if (!keep) this.onEviction(name);
    return 'written';
  }

  /** Each call takes effect only when `turn` lets it. */
  gateway(turn: () => Promise<void>): Gateway {
    const call =
      (effect) =>
      (...args) =>
        turn().then(() => effect(...args));
    return {
      readSecret: call(() => this.secret),
      readLeases: call(() => this.leases),
      readConfigurations: call(() => {
        const bundles = new Set(
          ourEntries(this.configurations).map(({ clientConfig }) => clientConfig.caBundle),
        );
        return {
          configurations: this.configurations,
          published: [...bundles].flatMap((bundle) => this.authoritiesIn(bundle)),
        };
      }),
      writeSecret: call((base, intent, keyring) => this.writeSecret(base, intent, keyring)),
      change: call((change) => this.change(change)),
      writeLease: call((lease) => this.putLease(lease, true)),
      removeLease: call((lease) => this.putLease(lease, false)),
    };
  }
}
