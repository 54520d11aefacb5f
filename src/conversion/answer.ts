// The ConversionReview codec: from the bytes of a request to those of its reply.
import * as z from 'zod';
import { decode, DecodeError, listOf, text } from '../k8s/decode.js';
import { parseBody } from '../k8s/json-body.js';
import { isJsonObject, type JsonObject } from '../k8s/json.js';
import { messageOf } from '../output/errors.js';
import { truncate } from '../output/text.js';
import { shieldLongIntegers } from './long-integers.js';

/** Gives the object in the desired version, or throws an error that says why it cannot. */
export type Converter = (object: JsonObject, desiredAPIVersion: string) => JsonObject;

export interface ConversionAnswer {
  /** The HTTP status. It is 400 only when the body is no ConversionReview. */
  readonly code: 200 | 400;
  readonly contentType: string;
  readonly body: string;
  /** Why nothing was converted. Absent on success. */
  readonly failure?: string;
  /** What was asked, for the log. Absent with status 400. */
  readonly request?: { readonly uid: string; readonly desiredAPIVersion: string; readonly objects: number };
}

const REVIEW_VERSIONS = ['apiextensions.k8s.io/v1', 'apiextensions.k8s.io/v1beta1'] as const;

// A reply repeats these texts, and must not grow with them.
const MAX_TEXT_LENGTH = 1024;

const reviewSchema = z.object({
  apiVersion: z.enum(REVIEW_VERSIONS, `expected ${REVIEW_VERSIONS.join(' or ')}`).nullish(),
  kind: z.literal('ConversionReview', 'expected ConversionReview').nullish(),
  request: z.object({
    uid: z.string().max(MAX_TEXT_LENGTH, `expected at most ${MAX_TEXT_LENGTH} characters`).nullish(),
    desiredAPIVersion: text,
    objects: listOf(z.unknown()),
  }),
});

function convertAll(objects: unknown[], desiredAPIVersion: string, convert: Converter): JsonObject[] {
  return objects.map((object, index) => {
    const place = `request.objects[${index}]`;
    if (!isJsonObject(object)) throw new Error(`${place} is not an object`);
    try {
      return convert(object, desiredAPIVersion);
    } catch (error) {
      const name = isJsonObject(object.metadata) ? object.metadata.name : undefined;
      const subject = typeof name === 'string' ? `${JSON.stringify(truncate(name, 253))} (${place})` : place;
      throw new Error(`cannot convert ${subject}: ${messageOf(error)}`, { cause: error });
    }
  });
}

function answerOrThrow(body: Buffer, convert: Converter): ConversionAnswer {
  if (body.length === 0) throw new DecodeError('the body is empty: expected a ConversionReview');
  const { value, stringify } = shieldLongIntegers(body, parseBody(body));
  const review = decode(reviewSchema, value, 'ConversionReview');
  const uid = review.request.uid ?? '';
  const desiredAPIVersion = truncate(review.request.desiredAPIVersion ?? '', MAX_TEXT_LENGTH);
  const objects = review.request.objects ?? [];

  const reply = (response: object): ConversionAnswer => ({
    code: 200,
    contentType: 'application/json',
    body: stringify({
      kind: 'ConversionReview',
      apiVersion: review.apiVersion ?? REVIEW_VERSIONS[0],
      response: { uid, ...response },
    }),
    request: { uid, desiredAPIVersion, objects: objects.length },
  });
  try {
    const convertedObjects = convertAll(objects, desiredAPIVersion, convert);
    return reply({ convertedObjects, result: { metadata: {}, status: 'Success' } });
  } catch (error) {
    const message = truncate(messageOf(error), MAX_TEXT_LENGTH);
    return { ...reply({ result: { metadata: {}, status: 'Failure', message } }), failure: message };
  }
}

/** Never throws. One object that cannot be converted fails the whole review, as the protocol demands. */
export function answerConversion(body: Buffer, convert: Converter): ConversionAnswer {
  try {
    return answerOrThrow(body, convert);
  } catch (error) {
    const failure = truncate(messageOf(error), MAX_TEXT_LENGTH);
    return { code: 400, contentType: 'text/plain; charset=utf-8', body: `${failure}\n`, failure };
  }
}
