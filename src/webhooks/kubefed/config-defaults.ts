import type { AdmissionRequest } from '../../admission/request.js';
import {
  ADMIT,
  admitWithPatch,
  constantOperation,
  type PatchOperation,
  type Verdict,
} from '../../admission/verdict.js';
import { formatDuration } from '../../go/duration.js';
import { sortedByBytes, utf8Bytes } from '../../go/go-string.js';
import { DecodeError } from '../../k8s/decode.js';
import { nestsDeeperThan } from '../../k8s/json.js';
import { decodeConfigSpec, decodeDuration, type ConfigSpec, type Gate } from './config-schema.js';
import { perVersion, VERSION_RULES, type KubeFedVersion, type VersionRules } from './versions.js';

type SectionName = Exclude<keyof ConfigSpec, 'scope' | 'featureGates'>;
type ConfigSection = Readonly<Record<string, string | number | null | undefined>>;

// The patch repeats a gate's unknown fields, and JSON.stringify recurses into them.
const MAX_GATE_DEPTH = 100;
// Copying an object of a shape that V8 has not met takes about a kilobyte. A real cluster prunes such fields.
const MAX_GATES_WITH_UNKNOWN_FIELDS = 1000;
const MAX_GATES = 150_000;

const nameOf = (gate: Gate): string => gate?.name ?? '';

const hasUnknownFields = (gate: Gate): boolean =>
  Object.keys(gate ?? {}).some((key) => key !== 'name' && key !== 'configuration');

function assertFewEnough(gates: readonly Gate[]): void {
  if (gates.length <= MAX_GATES_WITH_UNKNOWN_FIELDS) return;
  if (gates.length > MAX_GATES || gates.filter(hasUnknownFields).length > MAX_GATES_WITH_UNKNOWN_FIELDS) {
    throw new DecodeError(
      `object.spec.featureGates: over the limit of ${MAX_GATES} gates, ` +
        `of which ${MAX_GATES_WITH_UNKNOWN_FIELDS} may have unknown fields`,
    );
  }
}

function missingGates(gates: readonly Gate[], rules: VersionRules): Gate[] {
  return Object.keys(rules.gates)
    .filter((name) => !gates.some((gate) => gate?.name === name))
    .map((name) => ({ name, configuration: rules.gates[name] }));
}

function isSorted(gates: readonly Gate[]): boolean {
  return gates.every((gate, at) => at === 0 || utf8Bytes(nameOf(gates[at - 1])) <= utf8Bytes(nameOf(gate)));
}

function hasBothFields(gate: Gate): boolean {
  return gate?.name != null && gate.configuration != null;
}

/** Sorted by name, with `""` for an absent name or configuration. */
function normalGates(gates: readonly Gate[]): Gate[] {
  assertFewEnough(gates);
  if (nestsDeeperThan(gates, MAX_GATE_DEPTH)) {
    throw new DecodeError(`object.spec.featureGates: nested more than ${MAX_GATE_DEPTH} levels deep`);
  }
  return sortedByBytes(gates, nameOf).map((gate) =>
    hasBothFields(gate) ? gate : { ...gate, name: nameOf(gate), configuration: gate?.configuration ?? '' },
  );
}

// `add` sets a member whether it is absent, null or present.
const set = (path: string, value: unknown): PatchOperation => ({ op: 'add', path, value });

const defaultsOf = perVersion((rules) => {
  const concurrency = rules.concurrency ? { maxConcurrentReconciles: 1 } : undefined;
  const sections: Partial<Record<SectionName, ConfigSection>> = {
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
    sections: Object.entries(sections).map(([name, values]) => ({
      name: name as SectionName,
      values,
      addAll: constantOperation(set(`/spec/${name}`, values)),
    })),
    addGates: constantOperation(set('/spec/featureGates', normalGates(missingGates([], rules)))),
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
  /** These change only how a value is written, so they are sent only along with a real change. */
  readonly respellings: PatchOperation[];
}

function defaultSection(
  edits: Edits,
  name: SectionName,
  section: ConfigSection,
  defaults: ConfigSection,
): void {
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
  } else if (!gates.every(hasBothFields)) {
    edits.respellings.push(set('/spec/featureGates', normalGates(gates)));
  }
}

/** Whether an object, not yet decoded, has a feature gate that this version does not know. */
export function namesUnknownGate(object: unknown, version: KubeFedVersion): boolean {
  const gates = (object as { spec?: ConfigSpec } | undefined)?.spec?.featureGates;
  const isKnown = (name: unknown): boolean =>
    typeof name === 'string' && name in VERSION_RULES[version].gates;
  return Array.isArray(gates) && !gates.every((gate) => isKnown(gate?.name));
}

export function defaultKubeFedConfig(request: AdmissionRequest, version: KubeFedVersion): Verdict {
  const sent = decodeConfigSpec(request.object, version);
  const spec = sent ?? {};
  const defaults = defaultsOf(version);
  const edits: Edits = { changes: sent ? [] : [set('/spec', {})], respellings: [] };

  if (spec.scope == null) edits.respellings.push(set('/spec/scope', ''));
  for (const { name, values, addAll } of defaults.sections) {
    const section = spec[name];
    if (section) defaultSection(edits, name, section, values);
    else edits.changes.push(addAll);
  }
  if (spec.featureGates) defaultGates(edits, spec.featureGates, VERSION_RULES[version]);
  else edits.changes.push(defaults.addGates);

  return edits.changes.length ? admitWithPatch(edits.changes.concat(edits.respellings)) : ADMIT;
}
