import { isMuted } from '../../registration/mute.js';
import { pathOf } from '../../k8s/webhook-configuration.js';
import { webhookAt } from '../../webhooks/index.js';
import { cureEntry, type DiagnosedWebhook } from './cures/entry.js';
import type { Shell } from './cures/shell.js';
import { hasSuccessor } from './entries.js';
import type { Finding, NotRun } from './finding.js';
import { redactUrls } from './redact.js';
import { staticFaults } from './static-findings.js';
import { wasReached, weigh, type Observed } from './weigh.js';

/** One line of the report's table. */
export interface Row {
  readonly webhook: string;
  readonly configuration: string;
  readonly service: string;
  readonly certificate: string;
  readonly call: string;
}

export interface Conclusion {
  readonly row: Row;
  readonly findings: readonly Finding[];
  readonly notRun: readonly NotRun[];
  readonly notes: readonly string[];
}

export interface Setting {
  readonly all: readonly Observed[];
  readonly shell: Shell;
  /** ks-admission's. */
  readonly namespace: string;
}

const placeOf = ({ type, configuration }: Observed): string => `${type}/${configuration}`;

function patientOf({ type, configuration, entry, certificate, owner }: Observed): DiagnosedWebhook {
  return {
    name: entry.name,
    registration: { type, configuration },
    service: entry.clientConfig.service,
    certificate,
    owner,
    replaceable: webhookAt(pathOf(entry)) !== undefined,
  };
}

function serviceCell({ service }: Observed, reached: boolean): string {
  if (!service) return 'URL';
  if (service.notRun) return 'not run';
  const [fault] = service.faults;
  if (!fault) return 'ok';
  if (fault.cause === 'leftover') return 'missing';
  if (reached) return 'reached';
  return service.endpoints ? 'no endpoints' : 'no such port';
}

function certificateCell({ certificate: { faults, notRun, secret } }: Observed): string {
  return faults[0]?.cause ?? (notRun ? 'not run' : secret ? 'ok' : 'bundle only');
}

function notRunOf({ entry, service, certificate, call }: Observed): NotRun[] {
  const reasons = {
    Service: service?.notRun,
    certificate: certificate.notRun,
    call: call && 'reason' in call ? call.reason : undefined,
  };
  return Object.entries(reasons).flatMap(([check, reason]) =>
    reason === undefined ? [] : [{ check: `${check} of ${entry.name}`, reason: redactUrls(reason) }],
  );
}

function warningsAboutHandBack(item: Observed): string[] {
  return staticFaults(item).map(({ summary }) => `A hand-back would restore a broken entry. ${summary}`);
}

function orphaned(item: Observed, { all, shell, namespace }: Setting): Finding {
  const owner = all.find((other) => other.owner)?.owner ?? namespace;
  return {
    cause: 'muted-without-successor',
    certainty: 'confirmed',
    webhook: item.entry.name,
    configuration: placeOf(item),
    summary:
      'The entry is muted, and no entry of ks-admission has taken its place. Nothing checks these writes.',
    evidence: ['Its objectSelector carries the mute of ks-admission.', ...warningsAboutHandBack(item)],
    fix: [
      {
        advice: 'Unmute the originals, or else start ks-admission again.',
        command: shell.ksAdmission('hand-back', `--namespace=${owner}`),
      },
    ],
  };
}

export function conclude(item: Observed, setting: Setting): Conclusion {
  const { all, shell } = setting;
  const muted = isMuted(item.entry);
  const reached = wasReached(item, all);
  const place = { webhook: item.entry.name, configuration: placeOf(item) };
  const call = muted ? 'muted' : (item.call?.state ?? 'not tried');
  const row = { ...place, service: serviceCell(item, reached), certificate: certificateCell(item), call };
  const seen = { row, notRun: notRunOf(item) };
  if (muted && hasSuccessor(item, all)) return { ...seen, findings: [], notes: warningsAboutHandBack(item) };
  if (muted) return { ...seen, findings: [orphaned(item, setting)], notes: [] };

  const findings = weigh(item, all).map((fault) => ({
    ...fault,
    ...place,
    fix: cureEntry(fault.cause, patientOf(item), shell),
  }));
  const proxyPasses = reached && item.proxy.everywhere;
  const notes = proxyPasses
    ? item.proxy.evidence.map((line) => `${line} Calls get through all the same.`)
    : [];
  return { ...seen, findings, notes };
}
