import * as z from 'zod';
import { FieldErrors } from '../../admission/field-errors.js';
import type { AdmissionRequest } from '../../admission/request.js';
import { NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { simpleLowerCase } from '../../go/go-string.js';
import { decodeObject, int64, struct, text } from '../../k8s/decode.js';
import { labelFault, subdomainFault } from '../../k8s/dns-name.js';
import { FEDERATED_TYPE_CONFIG, isWriteOf, SCOPES, SWITCH } from './resources.js';

const CONTROLLER_STATES = ['Running', 'NotRunning'];

const apiResource = struct({ group: text, version: text, kind: text, pluralName: text, scope: text });
const typeConfigSchema = z.object({
  metadata: struct({ name: text }),
  spec: struct({
    targetType: apiResource,
    propagation: text,
    federatedType: apiResource,
    statusType: apiResource,
    statusCollection: text,
  }),
  status: struct({ observedGeneration: int64, propagationController: text, statusController: text }),
});

type ApiResource = z.output<typeof apiResource>;
type TypeConfig = z.output<typeof typeConfigSchema>;

const kindFault = (kind: string): string | undefined => labelFault(simpleLowerCase(kind));
const dotFault = (group: string): string | undefined =>
  group.includes('.') ? undefined : 'should be a domain with at least one dot';

function checkName(errors: FieldErrors, name: string, target: ApiResource): void {
  const plural = target?.pluralName ?? '';
  if (name === (target?.group ? `${plural}.${target.group}` : plural)) return;
  errors.invalid('name', name, "name must be 'TARGET_PLURAL_NAME(.TARGET_GROUP_NAME)'");
}

function checkApiResource(errors: FieldErrors, field: string, resource: ApiResource): void {
  if (resource?.group) errors.checkText(`${field}.group`, resource.group, subdomainFault);
  errors.checkText(`${field}.version`, resource?.version, labelFault);
  errors.checkText(`${field}.kind`, resource?.kind, kindFault);
  errors.checkText(`${field}.pluralName`, resource?.pluralName, labelFault);
  errors.checkEnum(`${field}.scope`, resource?.scope, SCOPES);
}

function checkCustomResource(errors: FieldErrors, field: string, resource: ApiResource): void {
  errors.checkText(`${field}.group`, resource?.group, dotFault);
  checkApiResource(errors, field, resource);
}

function checkSpec(errors: FieldErrors, { metadata, spec }: TypeConfig): void {
  checkName(errors, metadata?.name ?? '', spec?.targetType);
  checkApiResource(errors, 'spec.targetType', spec?.targetType);
  errors.checkEnum('spec.propagation', spec?.propagation, SWITCH);
  checkCustomResource(errors, 'spec.federatedType', spec?.federatedType);
  if (spec?.statusType) checkCustomResource(errors, 'spec.statusType', spec.statusType);
  if (spec?.statusCollection != null)
    errors.checkEnum('spec.statusCollection', spec.statusCollection, SWITCH);
}

function checkStatus(errors: FieldErrors, { status }: TypeConfig): void {
  const generation = status?.observedGeneration ?? 0;
  if (generation < 0)
    errors.invalid('status.observedGeneration', generation, 'must be greater than or equal to 0');
  errors.checkEnum('status.propagationController', status?.propagationController, CONTROLLER_STATES);
  if (status?.statusController != null) {
    errors.checkEnum('status.statusController', status.statusController, CONTROLLER_STATES);
  }
}

export function reviewFederatedTypeConfig(request: AdmissionRequest): Verdict {
  if (!isWriteOf(FEDERATED_TYPE_CONFIG, request)) return NOT_JUDGED;
  const typeConfig = decodeObject(typeConfigSchema, request.object);
  const errors = new FieldErrors();
  if (request.subResource) checkStatus(errors, typeConfig);
  else checkSpec(errors, typeConfig);
  return errors.verdict();
}
