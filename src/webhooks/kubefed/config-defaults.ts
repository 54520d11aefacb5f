import type { AdmissionRequest } from '../../admission/request.js';
import { ADMIT, admitWithPatch, type PatchOperation, type Verdict } from '../../admission/verdict.js';
import { formatDuration } from '../../go/duration.js';
import { decodeConfigSpec, decodeDuration, type ConfigSpec, type Gate } from './config-schema.js';
import { isSorted, isSpeltOut, missingGates, normalGates } from './gate-defaults.js';
import { perVersion, VERSION_RULES, type KubeFedVersion, type VersionRules } from './versions.js';

type SectionName = Exclude<keyof ConfigSpec, 'scope' | 'featureGates'>;
type Section = Readonly<Record<string, string | number | null | undefined>>;

const defaultsOf = perVersion((rules) => {
  const concurrency = rules.concurrency ? { maxConcurrentReconciles: 1 } : undefined;
  const sections: Partial<Record<SectionName, Section>> = {
    controllerDuration: {
      availableDelay: '20s',
      unavailableDelay: '1m0s',
      ...(rules.cacheSyncTimeout && { cacheSyncTimeout: '5m0s' }),
    },
    leaderElect: {
      leaseDuration: '15s',
      renewDeadline: '10s',
      retryPeriod: '5s',
      resourceLock: 'configmaps',
    },
    clusterHealthCheck: { period: '10s', failureThreshold: 3, successThreshold: 1, timeout: '3s' },
    syncController: { ...concurrency, adoptResources: 'Enabled' },
    ...(concurrency && { statusController: concurrency }),
  };
  return {
    sections: Object.entries(sections) as [SectionName, Section][],
    gates: normalGates(missingGates([], rules)),
  };
});

const DURATIONS = new Set([
  'availableDelay',
  'unavailableDelay',
  'cacheSyncTimeout',
  'leaseDuration',
  'renewDeadline',
  'retryPeriod',
  'period',
  'timeout',
]);

/** Each operation names only a field that we know, so the rest of the object stays as it was sent. */
interface Edits {
  readonly changes: PatchOperation[];
  /** They mean the same to Go, so they are sent only along with a change. */
  readonly respellings: PatchOperation[];
}

// `add` sets a member whether it is absent, null or present.
const set = (path: string, value: unknown): PatchOperation => ({ op: 'add', path, value });

function defaultSection(edits: Edits, name: SectionName, section: Section, defaults: Section): void {
  for (const key in defaults) {
    const value = section[key];
    if (value == null) {
      edits.changes.push(set(`/spec/${name}/${key}`, defaults[key]));
    } else if (value !== defaults[key] && DURATIONS.has(key)) {
      const canonical = formatDuration(decodeDuration(`spec.${name}.${key}`, String(value)));
      if (canonical !== value) edits.respellings.push(set(`/spec/${name}/${key}`, canonical));
    }
  }
}

function defaultGates(edits: Edits, gates: readonly Gate[], rules: VersionRules): void {
  const missing = missingGates(gates, rules);
  if (missing.length || !isSorted(gates)) {
    edits.changes.push(set('/spec/featureGates', normalGates(gates.concat(missing))));
  } else if (!gates.every(isSpeltOut)) {
    edits.respellings.push(set('/spec/featureGates', normalGates(gates)));
  }
}

export function defaultKubeFedConfig(request: AdmissionRequest, version: KubeFedVersion): Verdict {
  const sent = decodeConfigSpec(request.object, version);
  const spec = sent ?? {};
  const defaults = defaultsOf(version);
  const edits: Edits = { changes: sent ? [] : [set('/spec', {})], respellings: [] };

  if (spec.scope == null) edits.respellings.push(set('/spec/scope', ''));
  for (const [name, values] of defaults.sections) {
    const section = spec[name];
    if (section) defaultSection(edits, name, section, values);
    else edits.changes.push(set(`/spec/${name}`, values));
  }
  if (spec.featureGates) defaultGates(edits, spec.featureGates, VERSION_RULES[version]);
  else edits.changes.push(set('/spec/featureGates', defaults.gates));

  return edits.changes.length ? admitWithPatch(edits.changes.concat(edits.respellings)) : ADMIT;
}
