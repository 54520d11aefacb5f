import { basename, extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { decode } from '../../k8s/decode.js';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { readInputFiles, type InputFile } from '../../input/input-files.js';
import { nestsDeeperThan } from '../../k8s/json.js';
import { parseKubeFedVersion } from '../../webhooks/kubefed/versions.js';

const MAX_DEPTH = 200;

const filled = z.string().min(1);
const subject = z.looseObject({ apiVersion: filled, kind: filled });
const stored = subject.extend({
  metadata: z.looseObject({
    name: filled,
    namespace: z.string().optional(),
    labels: z.record(z.string(), z.string()).optional(),
  }),
});

// Strict, so that a misspelt field cannot turn a check off.
const answer = z.strictObject({
  allowed: z.boolean(),
  code: z.int().optional(),
  message: z.string().optional(),
  spec: z.unknown().optional(),
});
const crash = z.strictObject({ crash: z.literal(true) });

const caseSchema = z
  .strictObject({
    name: filled,
    path: z.string().regex(/^\/[!-~]*$/, 'expected a URL path that starts with /'),
    operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
    object: subject.nullish(),
    oldObject: subject.nullish(),
    resource: filled.optional(),
    subResource: z.string().optional(),
    reviewVersion: z.enum(['v1', 'v1beta1']).default('v1'),
    kubefed: z.string().refine(parseKubeFedVersion, 'expected a version from 0.3 to 0.10').optional(),
    cluster: z.array(stored).default([]),
    expect: answer,
    compare: z.literal('decision').optional(),
    original: z.union([answer, crash]).optional(),
    why: z.string().optional(),
  })
  .refine(({ object, oldObject }) => object ?? oldObject, 'it needs an object or an oldObject');

export type Answer = z.output<typeof answer>;
export type Expectation = Answer | z.output<typeof crash>;
export type StateObject = z.output<typeof stored>;
/** `suite` is the file's name without its extension. */
export type Case = z.output<typeof caseSchema> & { readonly suite: string };

function parseCase(line: string): z.output<typeof caseSchema> {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch (error) {
    throw new Error(`expected one JSON object on each line: ${messageOf(error)}`, { cause: error });
  }
  if (nestsDeeperThan(value, MAX_DEPTH))
    throw new Error(`values are nested more than ${MAX_DEPTH} levels deep`);
  return decode(caseSchema, value, 'case');
}

/** Throws CannotRunError with the line and the cause. */
export function parseCases({ name: file, text }: InputFile): Case[] {
  const suite = basename(file, extname(file));
  const cases = new Map<string, Case>();
  for (const [index, line] of text.split('\n').entries()) {
    if (!line.trim()) continue;
    try {
      const parsed = parseCase(line);
      if (cases.has(parsed.name))
        throw new Error(`an earlier case is also named ${JSON.stringify(parsed.name)}`);
      cases.set(parsed.name, { ...parsed, suite });
    } catch (error) {
      throw new CannotRunError(`${file}:${index + 1}: ${messageOf(error)}`);
    }
  }
  return [...cases.values()];
}

export async function readCases(paths: readonly string[]): Promise<Case[]> {
  const cases: Case[][] = [];
  for await (const file of readInputFiles(paths, { extensions: ['.jsonl'] })) cases.push(parseCases(file));
  return cases.flat();
}

export function readRecordedCases(): Promise<Case[]> {
  // This module runs from src/conformance/, or from a bundle directly in dist/.
  const packageRoot = import.meta.url.endsWith('.ts') ? '../../..' : '..';
  return readCases([fileURLToPath(new URL(`${packageRoot}/conformance`, import.meta.url))]);
}
