import { printable } from '../../output/terminal.js';
import type { Manifest } from '../../input/manifests/parse-manifests.js';
import type { Review } from './reviewer.js';
import { writeYaml } from '../../input/manifests/write-yaml.js';

export interface Reviewed extends Review {
  readonly manifest: Manifest;
}

const withVerdict = (reviews: readonly Reviewed[], verdict: Review['verdict']): Reviewed[] =>
  reviews.filter((review) => review.verdict === verdict);

function nameOf({ manifest: { object } }: Reviewed): string {
  return object.metadata.name || `${(object.metadata as { generateName?: string }).generateName}*`;
}

function linesOf(review: Reviewed): string[] {
  const { manifest, verdict, operation, namespace, denial, warnings, diff } = review;
  const subject = `${manifest.object.kind} ${namespace ? `${namespace}/` : ''}${nameOf(review)}`;
  return [
    `${manifest.file}:${manifest.line}: ${verdict} ${subject}${operation === 'UPDATE' ? ' (update)' : ''}`,
    ...(denial ? [`  admission webhook "${denial.webhook}" denied the request: ${denial.message}`] : []),
    ...warnings.map((warning) => `  warning: ${warning}`),
    ...diff.map((line) => `  ${line}`),
  ];
}

const describeWrite = ({ object, operation }: Reviewed): string =>
  `${object.kind}${operation === 'UPDATE' ? ' updates' : ''}`;

function summaryOf(reviews: readonly Reviewed[]): string {
  const skipped = withVerdict(reviews, 'skipped');
  const kinds = [...new Set(skipped.map(describeWrite))].sort().join(', ');
  const counts = (['admitted', 'denied', 'skipped'] as const).map(
    (verdict) => `${withVerdict(reviews, verdict).length} ${verdict}`,
  );
  return `${counts.join(', ')}${kinds && ` (no webhook is called for: ${kinds})`}`;
}

function textOf(shown: readonly Reviewed[], all: readonly Reviewed[]): string {
  return [...shown.flatMap(linesOf), summaryOf(all)].map((line) => `${printable(line)}\n`).join('');
}

export function textReport(reviews: readonly Reviewed[]): string {
  const shown = reviews.filter(({ verdict, warnings }) => verdict !== 'skipped' || warnings.length);
  return textOf(shown, reviews);
}

/** Only what needs attention, to go beside the YAML. */
export function findingsReport(reviews: readonly Reviewed[]): string {
  const shown = reviews.filter(({ denial, warnings }) => denial ?? warnings.length);
  return shown.length ? textOf(shown, reviews) : '';
}

export function yamlReport(reviews: readonly Reviewed[]): string {
  return reviews.flatMap(({ denial, object }) => (denial ? [] : [writeYaml(object)])).join('---\n');
}

export function jsonReport(reviews: readonly Reviewed[]): string {
  const results = reviews.map(({ manifest: { file, line, object }, ...review }) => ({
    file,
    line,
    apiVersion: object.apiVersion,
    kind: object.kind,
    namespace: review.namespace,
    name: object.metadata.name,
    operation: review.operation,
    verdict: review.verdict,
    allowed: !review.denial,
    ...review.denial,
    warnings: review.warnings,
    patch: review.patch,
  }));
  const summary = {
    admitted: withVerdict(reviews, 'admitted').length,
    denied: withVerdict(reviews, 'denied').length,
    skipped: withVerdict(reviews, 'skipped').length,
  };
  return `${JSON.stringify({ summary, results }, null, 2).split('\n').map(printable).join('\n')}\n`;
}
