import * as z from 'zod';
import { FieldErrors } from '../../admission/field-errors.js';
import type { AdmissionRequest } from '../../admission/request.js';
import { NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { formatDuration } from '../../go/duration.js';
import { decodeObject, struct, text } from '../../k8s/decode.js';
import { decodeConfigSpec, decodeDuration, type ConfigSpec } from './config-schema.js';
import { isWriteOf, KUBEFED_CONFIG, SCOPES, SWITCH } from './resources.js';
import { VERSION_RULES, type KubeFedVersion, type VersionRules } from './versions.js';

const RESOURCE_LOCKS = ['configmaps', 'endpoints'];
// client-go's leader election waits up to this many retry periods between tries.
const JITTER_FACTOR = 1.2;

const storedSchema = z.object({ spec: struct({ scope: text }) });

function checkPositive(errors: FieldErrors, field: string, value: number | bigint | null | undefined): void {
  if (value == null) errors.required(field);
  else if (value <= 0) errors.invalid(field, value, 'should be greater than 0');
}

function checkDuration(
  errors: FieldErrors,
  field: string,
  value: string | null | undefined,
): bigint | undefined {
  const duration = value == null ? undefined : decodeDuration(field, value);
  checkPositive(errors, field, duration);
  return duration;
}

function checkScope(errors: FieldErrors, scope: string, request: AdmissionRequest): void {
  errors.checkEnum('spec.scope', scope, SCOPES);
  if (request.operation !== 'UPDATE') return;
  const stored = decodeObject(storedSchema, request.oldObject, 'oldObject').spec?.scope ?? '';
  // An invalid stored scope crashes the controller, so it has to be correctable.
  if (scope !== stored && SCOPES.includes(stored)) errors.invalid('spec.scope', scope, 'field is immutable');
}

function checkControllerDuration(errors: FieldErrors, spec: ConfigSpec, rules: VersionRules): void {
  const section = spec.controllerDuration;
  if (!section) return errors.required('spec.controllerDuration');
  checkDuration(errors, 'spec.controllerDuration.availableDelay', section.availableDelay);
  checkDuration(errors, 'spec.controllerDuration.unavailableDelay', section.unavailableDelay);
  if (rules.cacheSyncTimeout) {
    checkDuration(errors, 'spec.controllerDuration.cacheSyncTimeout', section.cacheSyncTimeout);
  }
}

function checkLeaderElect(errors: FieldErrors, { leaderElect: section }: ConfigSpec): void {
  if (!section) return errors.required('spec.leaderElect');
  const lease = checkDuration(errors, 'spec.leaderElect.leaseDuration', section.leaseDuration);
  const renew = checkDuration(errors, 'spec.leaderElect.renewDeadline', section.renewDeadline);
  const retry = checkDuration(errors, 'spec.leaderElect.retryPeriod', section.retryPeriod);
  if (lease !== undefined && renew !== undefined && lease <= renew) {
    const detail = 'leaseDuration must be greater than renewDeadline';
    errors.invalid('spec.leaderElect.leaseDuration', formatDuration(lease), detail);
  }
  if (renew !== undefined && retry !== undefined && renew <= Math.trunc(Number(retry) * JITTER_FACTOR)) {
    const detail = `renewDeadline must be greater than retryPeriod*JitterFactor(${JITTER_FACTOR})`;
    errors.invalid('spec.leaderElect.renewDeadline', formatDuration(renew), detail);
  }
  errors.checkEnum('spec.leaderElect.resourceLock', section.resourceLock, RESOURCE_LOCKS);
}

function checkFeatureGates(errors: FieldErrors, { featureGates }: ConfigSpec, rules: VersionRules): void {
  if (!featureGates) return errors.required('spec.featureGates');
  const known = Object.keys(rules.gates);
  const seen = new Set<string>();
  for (const gate of featureGates) {
    const name = gate?.name ?? '';
    if (seen.has(name)) {
      errors.duplicate('spec.featureGates.name', name);
      continue;
    }
    seen.add(name);
    errors.checkEnum('spec.featureGates.name', name, known);
    errors.checkEnum('spec.featureGates.configuration', gate?.configuration, SWITCH);
  }
}

function checkHealthCheck(errors: FieldErrors, { clusterHealthCheck: section }: ConfigSpec): void {
  if (!section) return errors.required('spec.clusterHealthCheck');
  checkDuration(errors, 'spec.clusterHealthCheck.period', section.period);
  checkPositive(errors, 'spec.clusterHealthCheck.failureThreshold', section.failureThreshold);
  checkPositive(errors, 'spec.clusterHealthCheck.successThreshold', section.successThreshold);
  checkDuration(errors, 'spec.clusterHealthCheck.timeout', section.timeout);
}

function checkSyncController(errors: FieldErrors, spec: ConfigSpec, rules: VersionRules): void {
  const section = spec.syncController;
  if (!section) return errors.required('spec.syncController');
  if (section.adoptResources == null) return errors.required('spec.syncController.adoptResources');
  if (rules.concurrency) {
    checkPositive(errors, 'spec.syncController.maxConcurrentReconciles', section.maxConcurrentReconciles);
  }
  errors.checkEnum('spec.syncController.adoptResources', section.adoptResources, SWITCH);
}

function checkStatusController(errors: FieldErrors, { statusController: section }: ConfigSpec): void {
  if (!section) return errors.required('spec.statusController');
  checkPositive(errors, 'spec.statusController.maxConcurrentReconciles', section.maxConcurrentReconciles);
}

export function reviewKubeFedConfig(request: AdmissionRequest, version: KubeFedVersion): Verdict {
  if (!isWriteOf(KUBEFED_CONFIG, request)) return NOT_JUDGED;
  const rules = VERSION_RULES[version];
  const spec = decodeConfigSpec(request.object, version) ?? {};
  const errors = new FieldErrors();
  checkScope(errors, spec.scope ?? '', request);
  checkControllerDuration(errors, spec, rules);
  checkLeaderElect(errors, spec);
  checkFeatureGates(errors, spec, rules);
  checkHealthCheck(errors, spec);
  checkSyncController(errors, spec, rules);
  if (rules.concurrency) checkStatusController(errors, spec);
  return errors.verdict();
}
