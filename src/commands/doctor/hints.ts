import { readFailedCall } from '../../registration/call-errors/classify.js';

const RUN_DOCTOR =
  'names no webhook, but a failing one can cause it. Run ks-admission doctor on the cluster.';

/** Texts that people take for a diagnosis, and that are none. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [/account is not active/, `"account is not active" ${RUN_DOCTOR}`],
  [/Timeout: request did not complete within/, `"request did not complete within" ${RUN_DOCTOR}`],
  [
    /contentType=, expected application\/json/,
    '"contentType=, expected application/json" is a healthy server\'s answer to a bare curl.',
  ],
  [/curl: \(60\) /, "curl does not know the webhook's private CA. That is no fault."],
  [/Could not resolve host: [\w.-]{1,200}\.svc/, 'A node does not resolve .svc names. That is no fault.'],
];

export function hintsIn(text: string): string[] {
  return HINTS.filter(([sign]) => sign.test(text)).map(([, hint]) => hint);
}

/** For a text that names no webhook: people often paste only the end of an error. */
export function fragmentHint(text: string): string[] {
  const { cause } = readFailedCall(text);
  if (!cause) return [];
  return [
    `The text has an error that would mean ${cause} if it came from a webhook call, but it names no webhook. Paste the whole error, from "failed calling webhook" on.`,
  ];
}
