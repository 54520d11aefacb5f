import { printable } from '../../output/terminal.js';
import type { Outcome } from './check.js';

// A `#` would start a directive, and some readers take a last `{` for the start of a subtest.
const escaped = (text: string): string =>
  printable(text)
    .replace(/[\\#]/g, '\\$&')
    .replace(/\{(?= *$)/, '\\u007b');

const yamlString = (text: string): string => printable(JSON.stringify(text));

function linesOf({ suite, name, status, reason = '', diff = [] }: Outcome, index: number): string[] {
  const point = `ok ${index + 1} - ${escaped(`${suite}: ${name}`)}`;
  if (status === 'skipped') return [`${point} # SKIP ${escaped(reason)}`];
  if (status === 'passed') return reason ? [point, `# note: ${printable(reason)}`] : [point];
  const diffLines = diff.length ? ['  diff:', ...diff.map((line) => `    - ${yamlString(line)}`)] : [];
  return [`not ${point}`, '  ---', `  message: ${yamlString(reason)}`, ...diffLines, '  ...'];
}

/** Version 13, since `prove` refuses 14. */
export function tapReport(outcomes: readonly Outcome[]): string {
  return `${['TAP version 13', `1..${outcomes.length}`, ...outcomes.flatMap(linesOf)].join('\n')}\n`;
}
