import { Shell } from '../../doctor/cures/shell.js';
import { explain } from '../../doctor/explain.js';
import { formatJson } from '../../doctor/report/json.js';
import { Progress } from '../../doctor/report/progress.js';
import type { Report } from '../../doctor/report/report.js';
import { formatText } from '../../doctor/report/text.js';
import { CannotRunError } from '../../formats/errors.js';
import { readInputFile } from '../../formats/input-files.js';
import { printable, wantsColour } from '../../formats/terminal.js';
import type { DoctorFlags } from '../commands/doctor.js';
import { EXIT } from '../exit-codes.js';

// Half of the longest string that V8 allows.
const MAX_LOG_BYTES = 256 * 1024 * 1024;

async function explainFile(path: string, shell: Shell): Promise<Report> {
  if (path === '-' && process.stdin.isTTY) process.stderr.write('Paste the errors, then press Ctrl-D.\n');
  const { name, text } = await readInputFile(path, MAX_LOG_BYTES);
  // "No findings" would be a false comfort for these.
  if (!/\S/.test(text)) {
    throw new CannotRunError(`${name} is empty. kubectl and helm print errors to standard error: add 2>&1.`);
  }
  if (text.startsWith('\x1f\ufffd') || text.startsWith('PK\x03\x04')) {
    throw new CannotRunError(`${name} is compressed. Unpack it first.`);
  }
  return explain(text, shell);
}

async function examineCluster(flags: DoctorFlags, shell: Shell): Promise<Report> {
  const [{ openCluster }, { examine }] = await Promise.all([
    import('./cluster.js'),
    import('../../doctor/examine.js'),
  ]);
  const { client, namespace } = openCluster(flags);
  process.stderr.write(`Examining ${printable(client.address)}\n`);
  const progress = new Progress(process.stderr, process.env);
  try {
    return await examine(client, { ...flags, namespace, shell, track: progress.track.bind(progress) });
  } finally {
    progress.stop();
    client.close();
  }
}

export async function doctor(flags: DoctorFlags): Promise<void> {
  const shell = new Shell(flags);
  const report = await (flags.explain === undefined
    ? examineCluster(flags, shell)
    : explainFile(flags.explain, shell));
  const colour = wantsColour(process.stdout, process.env);
  process.stdout.write(flags.output === 'json' ? formatJson(report) : formatText(report, colour));
  process.exitCode = report.findings.length ? EXIT.finding : EXIT.fine;
}
