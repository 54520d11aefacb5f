import type { Report } from './report.js';

export function formatJson({ findings, entries, notRun, notes }: Report): string {
  const flattened = findings.map(({ cause, webhook, configuration, certainty, summary, evidence, fix }) => ({
    cause,
    webhook,
    configuration,
    certainty,
    summary,
    evidence: evidence.join('\n'),
    fix: fix.flatMap(({ advice, command }) => (command ? [advice, command] : [advice])).join('\n'),
    commands: fix.flatMap(({ command }) => command ?? []),
  }));
  return `${JSON.stringify({ findings: flattened, entries, notRun, notes }, null, 2)}\n`;
}
