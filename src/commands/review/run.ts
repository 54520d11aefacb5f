import { CannotRunError } from '../../output/errors.js';
import { readManifests } from '../../input/manifests/read-manifests.js';
import { findingsReport, jsonReport, textReport, yamlReport, type Reviewed } from './report.js';
import { Reviewer } from './reviewer.js';
import type { ReviewFlags } from '../../cli/commands/review.js';
import { EXIT, type ExitCode } from '../exit-codes.js';

const REPORTS = { text: textReport, json: jsonReport, yaml: yamlReport };

export async function runReview(flags: ReviewFlags): Promise<ExitCode> {
  const { filename, existing = [], recursive = false, output } = flags;
  if ([...filename, ...existing].filter((path) => path === '-').length > 1) {
    throw new CannotRunError('standard input can be read only once; give the other input as a file');
  }
  const stored = await readManifests(existing, { recursive, refuseSilence: true });
  const manifests = await readManifests(filename, { recursive });
  // Else a `helm template` that failed would pass as "nothing denied".
  if (!manifests.length) {
    const inputs = filename.map((path) => (path === '-' ? 'standard input' : path));
    throw new CannotRunError(`there are no objects to review in ${inputs.join(', ')}`);
  }

  const reviewer = new Reviewer(
    stored.map(({ object }) => object),
    flags,
  );
  const reviews: Reviewed[] = [];
  for (const manifest of manifests) reviews.push({ manifest, ...(await reviewer.review(manifest.object)) });

  process.stdout.write(REPORTS[output](reviews));
  if (output === 'yaml') process.stderr.write(findingsReport(reviews));
  return reviews.some(({ denial }) => denial) ? EXIT.finding : EXIT.fine;
}
