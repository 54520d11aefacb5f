import { printable, truncate } from '../output/text.js';
import type { Envelope } from './request.js';
import { patchJson, type Verdict } from './verdict.js';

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

function responseText(uid: string, verdict: Verdict): string {
  const { allowed, warnings } = verdict;
  if (!verdict.allowed) {
    const { message, reason, code } = verdict;
    const status = { metadata: {}, status: reason && 'Failure', message, reason, code };
    return JSON.stringify({ uid, allowed, status, warnings });
  }
  // Most requests are allowed, so this reply is built as a string. `JSON.stringify` on all of it is measurably slower.
  let fields = `"uid":${JSON.stringify(uid)},"allowed":true,"status":{"metadata":{},"code":200}`;
  if (verdict.patch) {
    const patch = Buffer.from(patchJson(verdict.patch)).toString('base64');
    fields += `,"patch":"${patch}","patchType":"JSONPatch"`;
  }
  if (warnings) fields += `,"warnings":${JSON.stringify(warnings)}`;
  return `{${fields}}`;
}

/** When the body was not JSON there is no envelope, and the reply holds only `response`, like the originals'. */
export function encodeResponse(verdict: Verdict, envelope?: Envelope): string {
  const type = envelope ? `"kind":"AdmissionReview","apiVersion":"${envelope.apiVersion}",` : '';
  return `{${type}"response":${responseText(envelope?.uid ?? '', withinLimits(verdict))}}`;
}
