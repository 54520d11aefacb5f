import { isMuted } from '../../registration/mute.js';
import type { KubeClient } from '../../kube-client/client.js';
import type { KubeFedVersion } from '../../webhooks/kubefed/versions.js';
import { callEntries } from './calls/calls.js';
import { checkProxy, proxyUse } from './checks/proxy.js';
import { conclude, type Row } from './conclude.js';
import type { Shell } from './cures/shell.js';
import { identityOf, isFamiliar, listEntries } from './entries.js';
import type { Report } from './report/report.js';
import { inspect } from './static-findings.js';
import { examineStored } from './stored/stored.js';

export interface ExamineOptions {
  /** ks-admission's, for when no configuration of its own says. */
  readonly namespace: string;
  /** Adds the static checks for everyone else's entries. */
  readonly all?: boolean;
  readonly kubefedVersion?: KubeFedVersion;
  readonly shell: Shell;
  /** Wraps each stage, to show progress. */
  readonly track: <T>(stage: string, work: Promise<T>) => Promise<T>;
}

function scopeOf(client: KubeClient, rows: readonly Row[], judged: number): string {
  return `Cluster ${client.address}. Entries examined: ${rows.length}. Stored objects judged: ${judged}.`;
}

/** Examines a live cluster through its API server. It only reads, and makes dry-run writes. */
export async function examine(client: KubeClient, options: ExamineOptions): Promise<Report> {
  const { namespace, shell, kubefedVersion, track } = options;
  const entries = await track('webhook configurations', listEntries(client, namespace));
  const chosen = options.all ? entries : entries.filter((item) => isFamiliar(identityOf(item)));
  const callable = entries.filter((item) => isFamiliar(identityOf(item)) && !isMuted(item.entry));
  const [inspected, calls, proxy, stored] = await Promise.all([
    track('Services and certificates', inspect(client, chosen)),
    track('dry-run writes (up to 35 s)', callEntries(client, callable, entries)),
    track('proxy variables', checkProxy(client)),
    track('stored objects', examineStored(client, { entries, shell, kubefedVersion })),
  ]);

  // Someone else's entry that fails these writes locks the same people out.
  const intruders = entries.filter(
    (item) => calls.get(item.entry)?.state === 'failed' && !chosen.includes(item),
  );
  const all = [...inspected, ...(await inspect(client, intruders))].map((item) => ({
    ...item,
    call: calls.get(item.entry),
    proxy: proxyUse(proxy, item.entry),
  }));
  const conclusions = all.map((item) => conclude(item, { all, shell, namespace }));
  const rows = conclusions.map(({ row }) => row);
  return {
    scope: scopeOf(client, rows, stored.judged),
    entries: rows,
    findings: [...conclusions.flatMap(({ findings }) => findings), ...stored.findings],
    notRun: [
      ...conclusions.flatMap(({ notRun }) => notRun),
      ...(proxy.notRun ? [{ check: 'proxy variables', reason: proxy.notRun }] : []),
      ...stored.notRun,
    ],
    notes: [...new Set(conclusions.flatMap(({ notes }) => notes))],
  };
}
