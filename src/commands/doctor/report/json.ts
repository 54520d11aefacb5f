import type { DoctorReport } from '../findings.js';

/** What `-o json` prints. Programs read it, so it is in English in every locale. */
export function jsonOf({ findings, entries, notRun, notVerified, notes }: DoctorReport): object {
  return {
    findings: findings.map(({ cause, webhook, configuration, certainty, summary, evidence, fix }) => ({
      cause,
      webhook,
      configuration,
      certainty,
      summary: summary.en,
      evidence: evidence.join('\n'),
      fix: fix.flatMap(({ advice, command }) => (command ? [advice.en, command] : [advice.en])).join('\n'),
      commands: fix.flatMap(({ command }) => command ?? []),
    })),
    entries,
    notRun,
    notVerified: notVerified.map((gap) => ({ ...gap, reason: gap.reason.en })),
    notes: notes.map(({ en }) => en),
  };
}
