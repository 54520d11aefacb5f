import { parseBody } from './body.js';
import { denialFor, judge, type Handler } from './judge.js';
import { decodeRequest, envelopeOf, type AdmissionRequest, type Envelope } from './request.js';
import { deny, type PatchOperation, type Verdict } from './verdict.js';

// Twice what the API server takes as a whole object. A patch grows with the body, so small ones go unmeasured.
const MAX_PATCH_MIB = 6;
const MEASURE_FROM_BYTES = 64 * 1024;

export interface Answer {
  readonly verdict: Verdict;
  /** Absent when the body is not JSON. */
  readonly envelope?: Envelope;
  /** Absent when the body holds no readable request. */
  readonly request?: AdmissionRequest;
}

/** Item by item, since the text of a whole patch that is over the limit can take 30 MiB. */
function lengthOf(patch: readonly PatchOperation[]): number {
  const items = patch.flatMap(({ value }) => value ?? null);
  return items.reduce<number>((sum, item) => sum + JSON.stringify(item).length + 1, 0);
}

function withinPatchLimit(verdict: Verdict, body: Buffer): Verdict {
  if (!verdict.allowed || !verdict.patch || body.length < MEASURE_FROM_BYTES) return verdict;
  if (lengthOf(verdict.patch) <= MAX_PATCH_MIB * 2 ** 20) return verdict;
  return deny(413, `the patch for this object is over the limit of ${MAX_PATCH_MIB} MiB`);
}

/** From the bytes of a review to its verdict. It never throws, and is synchronous when the handler is. */
export function answerReview(
  body: Buffer,
  handler: Handler,
  call?: { readonly signal: AbortSignal },
): Answer | Promise<Answer> {
  let envelope: Envelope | undefined;
  try {
    const review = parseBody(body);
    envelope = envelopeOf(review);
    const request = decodeRequest(review, call);
    const verdict = judge(handler, request);
    const answer = (given: Verdict): Answer => ({
      verdict: withinPatchLimit(given, body),
      envelope,
      request,
    });
    return verdict instanceof Promise ? verdict.then(answer) : answer(verdict);
  } catch (error) {
    return { verdict: denialFor(error), envelope };
  }
}
