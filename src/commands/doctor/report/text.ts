import { printable } from '../../../output/terminal.js';
import type { Row } from '../conclude.js';
import type { Finding, NotRun } from '../finding.js';
import { groupBy } from '../group-by.js';
import type { Report } from './report.js';

const CODES = { bold: 1, red: 31, green: 32, yellow: 33, cyan: 36 };
type Paint = (style: keyof typeof CODES, text: string) => string;

const MOST_GROUPS = 50;
const LONGEST_LINE = 1000;
const GOOD_CELLS = ['ok', 'answered', 'reached'];
const UNSURE_CELLS = ['not run', 'not tried', 'unseen', 'muted', 'URL', 'bundle only'];

const distinct = (texts: string[]): string[] => [...new Set(texts)].map(printable);
const shorten = (text: string): string =>
  text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text;

function table(rows: readonly Row[], paint: Paint): string[] {
  if (!rows.length) return [];
  const width = rows.reduce((widest, { webhook }) => Math.max(widest, webhook.length + 4), 8);
  const cell = (text: string, pad: number): string => {
    const style = GOOD_CELLS.includes(text) ? 'green' : UNSURE_CELLS.includes(text) ? 'yellow' : 'red';
    return paint(style, text.padEnd(pad));
  };
  const line = ({ webhook, service, certificate, call }: Row): string =>
    `  ${printable(webhook)}`.padEnd(width) + cell(service, 14) + cell(certificate, 13) + cell(call, 0);
  const groups = [...groupBy(rows, ({ configuration }) => configuration)];
  return [
    paint('bold', `${'ENTRY'.padEnd(width)}SERVICE       CERTIFICATE  CALL`),
    ...groups.flatMap(([configuration, members]) => [printable(configuration), ...members.map(line)]),
  ];
}

/** KubeFed has a mutating and a validating entry of one name. */
const entryLabel = ({ webhook, configuration }: Finding): string =>
  configuration?.startsWith('mutating/') ? `${webhook} (mutating)` : webhook;

/** Findings with one root, such as five entries behind one dead pod, are told once. */
function findingBlock(group: Finding[], paint: Paint): string[] {
  const first = group.find(({ certainty }) => certainty === 'confirmed') ?? group[0];
  if (!first) return [];
  const steps = groupBy(
    group.flatMap(({ fix }) => fix),
    ({ advice }) => advice,
  );
  return [
    `${paint('red', first.cause)} (${first.certainty}): ${paint('bold', printable(shorten(first.summary)))}`,
    `  Entries: ${distinct(group.map(entryLabel)).join(', ')}`,
    '  Evidence:',
    ...distinct(group.flatMap(({ evidence }) => evidence).map(shorten)).map((line) => `    ${line}`),
    '  Cure:',
    ...[...steps].flatMap(([advice, alike]) => [
      `    ${printable(advice)}`,
      ...distinct(alike.flatMap(({ command }) => command ?? [])).map(
        (line) => `      ${paint('cyan', line)}`,
      ),
    ]),
  ];
}

function notRunBlock(notRun: readonly NotRun[], paint: Paint): string[] {
  if (!notRun.length) return [];
  return [
    paint('yellow', 'Not run, or not visible:'),
    ...[...groupBy(notRun, ({ reason }) => reason)].flatMap(([reason, checks]) => [
      `  ${distinct(checks.map(({ check }) => check)).join(', ')}`,
      `    ${printable(shorten(reason))}`,
    ]),
  ];
}

function verdict({ entries, findings, notRun }: Report, paint: Paint): string {
  const gaps = notRun.length ? ` Checks not run, or not visible: ${notRun.length}.` : '';
  const isPartial = entries.some(({ service, certificate, call }) =>
    [service, certificate, call].includes('not run'),
  );
  if (!findings.length && isPartial) return paint('yellow', 'No findings in the checks that ran.') + gaps;
  if (!findings.length) return paint('green', 'No findings.') + gaps;
  return paint('red', `${findings.length} finding${findings.length === 1 ? '' : 's'}.`) + gaps;
}

export function formatText(report: Report, colour: boolean): string {
  const paint: Paint = (style, text) => (colour ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
  const groups = [...groupBy(report.findings, ({ cause, summary }) => `${cause} ${summary}`).values()];
  const blocks = [
    [printable(report.scope)],
    table(report.entries, paint),
    ...groups.slice(0, MOST_GROUPS).map((group) => findingBlock(group, paint)),
    groups.length > MOST_GROUPS ? [`And ${groups.length - MOST_GROUPS} more, which -o json lists.`] : [],
    notRunBlock(report.notRun, paint),
    report.notes.map((note) => `Note: ${printable(note)}`),
    [verdict(report, paint)],
  ];
  const paragraphs = blocks.filter((lines) => lines.length).map((lines) => lines.join('\n'));
  return `${paragraphs.join('\n\n')}\n`;
}
