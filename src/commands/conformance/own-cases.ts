// The cases of --cases, and the answers that --record writes into their files.
import { chmod, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { parseCases, readCaseFiles } from './cases.js';
import { caseCheck, isChosen, type CaseSelection, type ConformanceCheck } from './check.js';

interface OwnCases {
  readonly checks: readonly ConformanceCheck[];
  /** Writes the files in which an answer was recorded. Throws CannotRunError. */
  save(): Promise<void>;
}

/** Writes beside the file and renames, so that a full disk cannot destroy the user's cases. */
async function replaceFile(name: string, text: string): Promise<void> {
  let temporary: string | undefined;
  try {
    const path = await realpath(name);
    temporary = `${path}.${process.pid}.tmp`;
    await writeFile(temporary, text);
    await chmod(temporary, (await stat(path)).mode);
    await rename(temporary, path);
  } catch (error) {
    if (temporary) await rm(temporary, { force: true });
    throw new CannotRunError(`cannot record the answers in ${name}: ${messageOf(error)}`);
  }
}

export async function readOwnCases(
  paths: readonly string[],
  selection: CaseSelection,
  isRecording = false,
): Promise<OwnCases> {
  const checks: ConformanceCheck[] = [];
  const changed = new Map<string, string[]>();
  for await (const file of readCaseFiles(paths)) {
    const lines = file.text.split('\n');
    for (const { subject, index, isUnanswered } of parseCases(file, isRecording)) {
      if (!isChosen(subject, selection)) continue;
      const check = caseCheck(subject, selection);
      const record: ConformanceCheck['verify'] = (reply) => {
        // The answer is appended, so that the rest of the line stays as its author wrote it.
        const start = (lines[index] ?? '').trimEnd().slice(0, -1);
        lines[index] = `${start},"expect":${JSON.stringify(check.answerIn(reply))}}`;
        changed.set(file.name, lines);
        return `recorded in ${file.name}:${index + 1}`;
      };
      checks.push(isUnanswered ? { ...check, verify: record } : check);
    }
  }
  return {
    checks,
    async save() {
      for (const [name, lines] of changed) await replaceFile(name, lines.join('\n'));
    },
  };
}
