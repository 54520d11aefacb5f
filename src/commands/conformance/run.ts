import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { readCases, readRecordedCases } from './cases.js';
import { caseCheck, isChosen, type Check, type Outcome } from './check.js';
import { junitReport } from './junit-report.js';
import { protocolChecks } from './protocol.js';
import { requireReachable } from './reach.js';
import { failingIfEmpty, summaryReport, withStatus } from './report.js';
import { runChecks } from './run-checks.js';
import { OWNER_LABEL, OwnedObjects } from './state/owned-objects.js';
import { Stage } from './state/stage.js';
import { tapReport } from './tap-report.js';
import { Target } from './target.js';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { readInputFile } from '../../input/input-files.js';
import { parseCertificates } from '../../pki/pem.js';
import { printable } from '../../output/terminal.js';
import { DEFAULT_KUBEFED_VERSION } from '../../webhooks/kubefed/versions.js';
import type { ConformanceFlags } from '../../cli/commands/conformance.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import { untilStopped } from '../signals.js';

const REPORTS = { summary: summaryReport, tap: tapReport, junit: junitReport };
const ECHO_MS = 1000;

interface Run {
  readonly outcomes: readonly Outcome[];
  readonly isClean: boolean;
}

async function checksFor(flags: ConformanceFlags): Promise<Check[]> {
  const selection = { ...flags, kubefedVersion: flags.kubefedVersion ?? DEFAULT_KUBEFED_VERSION };
  const cases = await (flags.cases ? readCases(flags.cases) : readRecordedCases());
  const chosen = cases.filter((subject) => isChosen(subject, selection));
  const protocol = flags.cases ? [] : protocolChecks(chosen, selection);
  return [...protocol, ...chosen.map((subject) => caseCheck(subject, selection))];
}

async function readCa(path: string): Promise<string> {
  const { name, text } = await readInputFile(path);
  const certificates = parseCertificates(text);
  if (!certificates.length) throw new CannotRunError(`--ca-file ${name} holds no PEM certificate`);
  return certificates.join('');
}

async function cleanUp(objects: OwnedObjects): Promise<boolean> {
  const left = await objects.removeAll();
  const advice = `Delete what is left by hand. It has the label ${OWNER_LABEL}.`;
  if (left.length) process.stderr.write(`${[...left, advice].map(printable).join('\n')}\n`);
  return !left.length;
}

function abortOnStop(): AbortSignal {
  const stopping = new AbortController();
  // Under npx one Ctrl-C arrives twice, from the terminal and from npm, and must not count as the second.
  const ignore = (): void => undefined;
  process.on('SIGINT', ignore).on('SIGTERM', ignore);
  void untilStopped().then((name) => {
    setTimeout(() => process.off('SIGINT', ignore).off('SIGTERM', ignore), ECHO_MS).unref();
    process.stderr.write('Stopping. Removing what this run created; a second signal leaves it behind.\n');
    stopping.abort(new CannotRunError(`stopped by ${name}`));
  });
  return stopping.signal;
}

async function runWithCluster(
  checks: readonly Check[],
  target: Target,
  flags: ConformanceFlags,
): Promise<Run> {
  const { connect } = await import('../../kube-client/connect.js');
  const client = connect(flags);
  await client.request('GET', '/api');
  const objects = new OwnedObjects(client);
  const signal = abortOnStop();
  try {
    const outcomes = await runChecks(checks, { target, stage: new Stage(objects, target, signal), signal });
    return { outcomes, isClean: await cleanUp(objects) };
  } catch (error) {
    await cleanUp(objects);
    throw error;
  } finally {
    client.close();
  }
}

async function writeJunit(path: string, outcomes: readonly Outcome[]): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, junitReport(outcomes));
    return true;
  } catch (error) {
    // Not thrown, since that would end the process before the other report is out.
    process.stderr.write(`error: ${printable(`cannot write --junit ${path}: ${messageOf(error)}`)}\n`);
    return false;
  }
}

export async function runConformance(flags: ConformanceFlags): Promise<ExitCode> {
  // $KUBECONFIG and ~/.kube/config may name a cluster that matters, so only the flag counts.
  if (flags.context && !flags.kubeconfig) throw new CannotRunError('--context needs --kubeconfig');
  const checks = await checksFor(flags);
  const target = new Target({
    url: flags.url,
    ca: flags.caFile === undefined ? undefined : await readCa(flags.caFile),
    serverName: flags.serverName,
    insecure: flags.insecureSkipTlsVerify,
    timeoutMs: flags.timeout * 1000,
  });
  try {
    await requireReachable(target);
    const run = flags.kubeconfig
      ? await runWithCluster(checks, target, flags)
      : { outcomes: await runChecks(checks, { target }), isClean: true };
    const outcomes = failingIfEmpty(run.outcomes);
    process.stdout.write(REPORTS[flags.output](outcomes));
    const isWritten = !flags.junit || (await writeJunit(flags.junit, outcomes));
    if (!isWritten || !run.isClean) return EXIT.couldNotRun;
    return withStatus(outcomes, 'failed').length ? EXIT.finding : EXIT.fine;
  } finally {
    target.close();
  }
}
