import { DecodeError } from '../../k8s/decode.js';
import { byteOrderKey } from '../../go/go-string.js';
import { nestsDeeperThan } from '../../k8s/json.js';
import type { Gate } from './config-schema.js';
import type { VersionRules } from './versions.js';

// The patch repeats a gate's unknown fields, and JSON.stringify recurses into them.
const MAX_GATE_DEPTH = 100;
// Copying an object of a shape that V8 has not met takes about a kilobyte. A real cluster prunes such fields.
const MAX_GATES_WITH_UNKNOWN_FIELDS = 1000;
const MAX_GATES = 150_000;

const sortKey = (gate: Gate): string => byteOrderKey(gate?.name ?? '');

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

export function missingGates(gates: readonly Gate[], rules: VersionRules): Gate[] {
  return Object.keys(rules.gates)
    .filter((name) => !gates.some((gate) => gate?.name === name))
    .map((name) => ({ name, configuration: rules.gates[name] }));
}

export function isSorted(gates: readonly Gate[]): boolean {
  return gates.every((gate, index) => index === 0 || sortKey(gates[index - 1]) <= sortKey(gate));
}

export function isSpeltOut(gate: Gate): boolean {
  return gate?.name != null && gate.configuration != null;
}

/** Sorted by name, with `""` for an absent name or configuration. */
export function normalGates(gates: readonly Gate[]): Gate[] {
  assertFewEnough(gates);
  if (nestsDeeperThan(gates, MAX_GATE_DEPTH)) {
    throw new DecodeError(`object.spec.featureGates: nested more than ${MAX_GATE_DEPTH} levels deep`);
  }
  return gates
    .map((gate) => ({ key: sortKey(gate), gate }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ gate }) =>
      isSpeltOut(gate) ? gate : { ...gate, name: gate?.name ?? '', configuration: gate?.configuration ?? '' },
    );
}
