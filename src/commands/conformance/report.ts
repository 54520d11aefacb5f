import { printable } from '../../output/terminal.js';
import type { Outcome } from './check.js';

const NOTHING_RAN: Outcome = {
  suite: 'conformance',
  name: 'at least one case runs',
  status: 'failed',
  reason: 'nothing ran, so nothing was shown to conform',
  seconds: 0,
};

export const withStatus = (outcomes: readonly Outcome[], status: Outcome['status']): Outcome[] =>
  outcomes.filter((outcome) => outcome.status === status);

/** Makes an empty run a failure in every report, and not only in the exit code. */
export function failingIfEmpty(outcomes: readonly Outcome[]): readonly Outcome[] {
  return outcomes.every(({ status }) => status === 'skipped') ? [...outcomes, NOTHING_RAN] : outcomes;
}

export function groupedBy(
  outcomes: readonly Outcome[],
  keyOf: (outcome: Outcome) => string,
): [string, Outcome[]][] {
  const groups = new Map<string, Outcome[]>();
  for (const outcome of outcomes) {
    const group = groups.get(keyOf(outcome)) ?? [];
    group.push(outcome);
    groups.set(keyOf(outcome), group);
  }
  return [...groups];
}

function countsOf(outcomes: readonly Outcome[]): string {
  const statuses = ['passed', 'failed', 'skipped'] as const;
  return statuses.map((status) => `${withStatus(outcomes, status).length} ${status}`).join(', ');
}

export function summaryReport(outcomes: readonly Outcome[]): string {
  const failures = withStatus(outcomes, 'failed').map(({ suite, name, reason, diff = [] }) => [
    `FAIL ${suite}: ${name}`,
    `  ${reason}${diff.length ? ' (- expected, + got)' : ''}`,
    ...diff.map((line) => `  ${line}`),
  ]);
  const suites = groupedBy(outcomes, ({ suite }) => suite);
  const width = suites.reduce((widest, [suite]) => Math.max(widest, suite.length), 0);
  const skips = groupedBy(withStatus(outcomes, 'skipped'), ({ reason }) => reason ?? '');
  const remarks = withStatus(outcomes, 'passed').filter(({ reason }) => reason);
  const paragraphs = [
    ...failures,
    suites.map(([suite, group]) => `${suite.padEnd(width)}  ${countsOf(group)}`),
    skips.map(([reason, group]) => `${group.length} skipped: ${reason}`),
    remarks.map(({ suite, name, reason }) => `note on ${suite}: ${name}: ${reason}`),
    [countsOf(outcomes)],
  ];
  const texts = paragraphs.filter((lines) => lines.length).map((lines) => lines.map(printable).join('\n'));
  return `${texts.join('\n\n')}\n`;
}
