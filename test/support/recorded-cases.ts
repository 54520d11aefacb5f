import { readdirSync, readFileSync } from 'node:fs';
import { requestFor } from '../../src/admission/request.js';
import { namespaced } from '../../src/k8s/resource.js';
import { WEBHOOKS } from '../../src/webhooks/index.js';

const FOLDER = new URL('../../conformance/', import.meta.url);

/** Every case of conformance/, with the name of its file. */
export const ALL_CASES: any[] = readdirSync(FOLDER)
  .filter((file) => file.endsWith('.jsonl'))
  .flatMap((file) =>
    readFileSync(new URL(file, FOLDER), 'utf8')
      .trim()
      .split('\n')
      .map((line) => ({ file, ...JSON.parse(line) })),
  );

/** The admission cases. The others are conversions. */
export const RECORDED_CASES = ALL_CASES.filter(({ operation }) => operation);

/** The AdmissionReview that the API server would send for a case. */
export function reviewOf(recorded: any) {
  const { apiVersion, kind } = recorded.object ?? recorded.oldObject;
  const plural = WEBHOOKS.find(({ resource }) => resource.kind === kind)?.resource.plural;
  const type = namespaced(apiVersion, kind, plural ?? `${kind.toLowerCase()}s`);
  return {
    apiVersion: `admission.k8s.io/${recorded.reviewVersion ?? 'v1'}`,
    kind: 'AdmissionReview',
    request: requestFor(type, { ...recorded, uid: 'a-uid', dryRun: true }),
  };
}

/** Every member and item, at any depth, as its holder and its key. */
export function placesIn(value: any): [any, string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key] as [any, string], ...placesIn(value[key])]);
}
