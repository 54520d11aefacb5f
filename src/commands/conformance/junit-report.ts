import { printable } from '../../output/terminal.js';
import type { Outcome } from './check.js';
import { groupedBy, withStatus } from './report.js';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML 1.0 has no way to write most controls, a lone surrogate, U+FFFE or U+FFFF. */
function escaped(text: string): string {
  return printable(text).replace(
    /[&<>"\p{Cs}\ufffe\uffff]/gu,
    (char) => ENTITIES[char] ?? `\\u${char.charCodeAt(0).toString(16)}`,
  );
}

function totalsOf(outcomes: readonly Outcome[]): string {
  const [failures, skipped] = [withStatus(outcomes, 'failed').length, withStatus(outcomes, 'skipped').length];
  const seconds = outcomes.reduce((sum, outcome) => sum + outcome.seconds, 0);
  return `tests="${outcomes.length}" failures="${failures}" errors="0" skipped="${skipped}" time="${seconds.toFixed(3)}"`;
}

function detailOf({ status, reason = '', diff = [] }: Outcome): string {
  if (status === 'skipped') return `<skipped message="${escaped(reason)}"/>`;
  if (status === 'passed') return reason && `<system-out>${escaped(reason)}</system-out>`;
  return `<failure message="${escaped(reason)}">${[reason, ...diff].map(escaped).join('\n')}</failure>`;
}

function testCase(outcome: Outcome): string {
  const { suite, name, seconds } = outcome;
  const attributes = `classname="${escaped(suite)}" name="${escaped(name)}" time="${seconds.toFixed(3)}"`;
  return `    <testcase ${attributes}>${detailOf(outcome)}</testcase>`;
}

export function junitReport(outcomes: readonly Outcome[]): string {
  const suites = groupedBy(outcomes, ({ suite }) => suite).flatMap(([suite, group]) => [
    `  <testsuite name="${escaped(suite)}" ${totalsOf(group)}>`,
    ...group.map(testCase),
    '  </testsuite>',
  ]);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="ks-admission conformance" ${totalsOf(outcomes)}>`,
    ...suites,
    '</testsuites>\n',
  ].join('\n');
}
