import * as z from 'zod';
import { FieldErrors } from '../../admission/field-errors.js';
import type { AdmissionRequest } from '../../admission/request.js';
import { NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { isBase64 } from '../../go/base64.js';
import { parseServerUrl, parseUrl } from '../../go/go-url.js';
import { isZeroTime, parseTime } from '../../go/rfc3339.js';
import { decodeObject, listOf, struct, text, textThat } from '../../k8s/decode.js';
import { subdomainFault } from '../../k8s/dns-name.js';
import { isWriteOf, KUBEFED_CLUSTER } from './resources.js';
import { VERSION_RULES, type KubeFedVersion } from './versions.js';

const ENDPOINT_SCHEMES = ['http', 'https'];
const PROXY_SCHEMES = ['http', 'https', 'socks5'];
const TLS_VALIDATIONS = ['*', 'SubjectName', 'ValidityPeriod'];
const CONDITION_STATES = ['True', 'False', 'Unknown'];

const time = textThat(parseTime, 'expected an RFC 3339 time, such as 2024-01-23T04:14:07Z');
const condition = struct({
  type: text,
  status: text,
  lastProbeTime: time,
  lastTransitionTime: time,
  reason: text,
  message: text,
});
const specFields = {
  apiEndpoint: text,
  caBundle: textThat(isBase64, 'expected base64'),
  secretRef: struct({ name: text }),
  disabledTLSValidations: listOf(text),
};
const withoutProxy = z.object({
  spec: struct(specFields),
  status: struct({ conditions: listOf(condition), zones: listOf(text), region: text }),
});
const withProxy = withoutProxy.extend({ spec: struct({ ...specFields, proxyURL: text }) });

type KubeFedCluster = z.output<typeof withProxy>;

function checkEndpoint(errors: FieldErrors, endpoint: string): void {
  const field = 'spec.apiEndpoint';
  if (!endpoint) return errors.required(field);
  const url = parseServerUrl(endpoint);
  if ('fault' in url) return errors.invalid(field, endpoint, url.fault);
  errors.checkEnum(field, url.scheme, ENDPOINT_SCHEMES);
  if (url.port && (Number(url.port) < 1 || Number(url.port) > 65_535)) {
    errors.invalidAs(field, url.port.replace(/^0+/, '') || '0', 'must be between 1 and 65535, inclusive');
  }
}

function checkTlsValidations(errors: FieldErrors, disabled: readonly z.output<typeof text>[]): void {
  const field = 'spec.disabledTLSValidations';
  for (const name of disabled) errors.checkEnum(field, name, TLS_VALIDATIONS);
  if (disabled.length > 1 && disabled.includes('*')) {
    errors.invalid(field, '*', 'when * is specified, it is expected to be the only option in list');
  }
}

function proxyFault(proxyUrl: string): string | undefined {
  const url = parseUrl(proxyUrl);
  if ('fault' in url) return `must be a URL such as http://proxy.example.com:3128: ${url.fault}`;
  if (PROXY_SCHEMES.includes(url.scheme)) return undefined;
  return `proxy URL scheme must be one of: [${PROXY_SCHEMES.join(', ')}]`;
}

function checkSpec(errors: FieldErrors, { spec }: KubeFedCluster): void {
  checkEndpoint(errors, spec?.apiEndpoint ?? '');
  errors.checkText('spec.secretRef.name', spec?.secretRef?.name, subdomainFault);
  checkTlsValidations(errors, spec?.disabledTLSValidations ?? []);
  if (spec?.proxyURL) errors.checkText('spec.proxyURL', spec.proxyURL, proxyFault);
}

function checkStatus(
  errors: FieldErrors,
  { status }: KubeFedCluster,
  conditionTypes: readonly string[],
): void {
  status?.conditions?.forEach((condition, index) => {
    const field = `status.conditions[${index}]`;
    errors.checkEnum(`${field}.type`, condition?.type, conditionTypes);
    errors.checkEnum(`${field}.status`, condition?.status, CONDITION_STATES);
    const probed = parseTime(condition?.lastProbeTime ?? '');
    if (!probed || isZeroTime(probed)) errors.required(`${field}.lastProbeTime`);
  });
}

export function reviewKubeFedCluster(request: AdmissionRequest, version: KubeFedVersion): Verdict {
  if (!isWriteOf(KUBEFED_CLUSTER, request)) return NOT_JUDGED;
  const rules = VERSION_RULES[version];
  const cluster: KubeFedCluster = decodeObject(rules.proxyUrl ? withProxy : withoutProxy, request.object);
  const errors = new FieldErrors();
  if (request.subResource === 'status') checkStatus(errors, cluster, rules.conditionTypes);
  else checkSpec(errors, cluster);
  return errors.verdict();
}
