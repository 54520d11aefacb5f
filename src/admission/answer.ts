import { parseBody } from './body.js';
import { denialFor, judge, type Handler } from './judge.js';
import { decodeRequest, envelopeOf, type AdmissionRequest, type Envelope } from './request.js';
import type { Verdict } from './verdict.js';

export interface Answer {
  readonly verdict: Verdict;
  /** Absent when the body is not JSON. */
  readonly envelope?: Envelope;
  /** Absent when the body holds no readable request. */
  readonly request?: AdmissionRequest;
}

/** From the bytes of a review to its verdict. It never throws, and is synchronous when the handler is. */
export function answerReview(body: Buffer, handler: Handler): Answer | Promise<Answer> {
  let envelope: Envelope | undefined;
  try {
    const review = parseBody(body);
    envelope = envelopeOf(review);
    const request = decodeRequest(review);
    const verdict = judge(handler, request);
    if (verdict instanceof Promise) return verdict.then((verdict) => ({ verdict, envelope, request }));
    return { verdict, envelope, request };
  } catch (error) {
    return { verdict: denialFor(error), envelope };
  }
}
