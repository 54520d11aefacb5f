import { printable, truncate } from '../output/text.js';
import type { Envelope } from './request.js';
import { ADMIT, patchJson, type Verdict } from './verdict.js';

/** A denial repeats the caller's text, and must not grow with it. */
export const MAX_MESSAGE_LENGTH = 16_384;
// The API server may cut a warning at 256 characters, and drops one that holds a control character.
const MAX_WARNING_LENGTH = 255;

/** Shortens the verdict's message and warnings to what a caller may be shown. */
export function withinLimits(verdict: Verdict): Verdict {
  const limited = verdict.allowed
    ? verdict
    : { ...verdict, message: truncate(verdict.message, MAX_MESSAGE_LENGTH) };
  if (!verdict.warnings) return limited;
  const warnings = verdict.warnings.map((text) =>
    truncate(printable(text.slice(0, MAX_WARNING_LENGTH + 1)), MAX_WARNING_LENGTH),
  );
  return { ...limited, warnings };
}

function statusOf(verdict: Verdict): object {
  if (verdict.allowed) return { metadata: {}, code: 200 };
  const { message, reason, code } = verdict;
  return { metadata: {}, status: reason && 'Failure', message, reason, code };
}

function responseOf(uid: string, verdict: Verdict): object {
  const { allowed, warnings } = verdict;
  const patch =
    allowed && verdict.patch ? Buffer.from(patchJson(verdict.patch)).toString('base64') : undefined;
  return { uid, allowed, status: statusOf(verdict), patch, patchType: patch && 'JSONPatch', warnings };
}

/** When the body was not JSON there is no envelope, and the reply holds only `response`, like the originals'. */
export function encodeResponse(verdict: Verdict, envelope?: Envelope): string {
  // Most replies are a plain admission, whose text needs no object built for it.
  if (verdict === ADMIT && envelope) {
    const response = `{"uid":${JSON.stringify(envelope.uid)},"allowed":true,"status":{"metadata":{},"code":200}}`;
    return `{"kind":"AdmissionReview","apiVersion":"${envelope.apiVersion}","response":${response}}`;
  }
  const response = responseOf(envelope?.uid ?? '', withinLimits(verdict));
  return JSON.stringify(
    envelope ? { kind: 'AdmissionReview', apiVersion: envelope.apiVersion, response } : { response },
  );
}
