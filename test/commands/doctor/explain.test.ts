import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { Shell } from '../../../src/commands/doctor/cures/shell.js';
import { explain } from '../../../src/commands/doctor/explain.js';
import { formatText } from '../../../src/commands/doctor/report/text.js';
import { tempDir } from '../../support/cleanup.js';
import { cli } from '../../support/process.js';

const USERS = 'users.iam.kubesphere.io';
const failure = (ending: string, entry = USERS, host = 'ks-controller-manager.kubesphere-system.svc') =>
  `Internal error occurred: failed calling webhook "${entry}": failed to call webhook: Post "https://${host}:443/validate-email-iam-kubesphere-io-v1alpha2?timeout=30s": ${ending}`;
const REFUSED = failure('dial tcp 192.0.2.1:443: connect: connection refused');
const UNTRUSTED = 'x509: certificate signed by unknown authority';
const DENIAL = `admission webhook "policy.example.com" denied the request: Get "https://registry": ${UNTRUSTED}`;

const reportOf = (text: string) => explain(text, new Shell({}));
const pairs = (text: string) => reportOf(text).findings.map(({ cause, webhook }) => `${cause} ${webhook}`);

t.test('folds repeats into one finding for each entry and cause', async (t) => {
  const text = [REFUSED, failure(UNTRUSTED), REFUSED, failure(UNTRUSTED, 'b.example.com'), REFUSED].join(
    '\n',
  );
  t.same(pairs(text), [`backend-down ${USERS}`, `ca-mismatch ${USERS}`, 'ca-mismatch b.example.com']);
  t.match(reportOf(text).findings[0].evidence[0], 'Seen 3 times');
  t.match(reportOf(`err=${JSON.stringify(REFUSED)}`).findings[0].evidence[0], /30s": dial .* refused$/);
  t.same(pairs(`${REFUSED}\n${REFUSED.slice(0, 150)}...`), [`backend-down ${USERS}`], 'a line cut short');
});

t.test('reads the outermost message, and stops at its end', async (t) => {
  t.same(pairs(DENIAL), []);
  t.same(pairs(`${DENIAL}: ${REFUSED}`), []);
  for (const gap of ['\n', '\n    ', ' && ', '\\n', '", "', ', ', ' \\u0026\\u0026 ']) {
    t.same(pairs(DENIAL + gap + REFUSED), [`backend-down ${USERS}`], JSON.stringify(gap));
  }
  for (const next of ['\nprobe', '\n  Warning  Unhealthy', '\n    E0612 08:01:02', ' && other']) {
    t.same(pairs(`${failure('EOF')}${next}: connection refused`), [`unknown ${USERS}`], JSON.stringify(next));
  }
});

t.test('offers only the commands that the text supports', async (t) => {
  const commands = (text: string) =>
    reportOf(text)
      .findings[0].fix.flatMap(({ command }) => command ?? [])
      .join('\n');
  const gone = 'service "x" not found';
  t.match(commands(failure(gone)), `patch validatingwebhookconfiguration/${USERS}`);
  t.equal(commands(failure(gone, USERS, 'other.ns.svc')), 'ks-admission doctor');
  const foreign = failure(gone, 'a.example.com', 'other.ns.svc');
  t.equal(commands(foreign), 'ks-admission doctor --all', 'a plain doctor would leave this entry out');
  t.match(commands(failure(gone, USERS, 'ks-admission.ns.svc')), /hand-back --namespace=ns$/);
  t.match(commands(failure('connection refused', USERS, '127.0.0.1')), /hand-back/);
});

t.test('texts that are no diagnosis give a note', async (t) => {
  const report = reportOf('account is not active\n{"message":"contentType=, expected application/json"}');
  t.match(report, { findings: { length: 0 }, notes: [/names no webhook/, /healthy server/] });
});

t.test('the report shows no password or control character, and colour only when asked', async (t) => {
  const report = reportOf(failure('proxyconnect tcp: "http://ops:hunter2@proxy:3128" \x1b[2J'));
  t.notMatch(formatText(report, false), 'hunter2');
  t.notMatch(formatText(report, false), '\x1b');
  t.match(formatText(report, true), '\x1b[31mapiserver-proxy');
});

t.test('the command needs no cluster', async (t) => {
  const { code, stdout } = await cli(['doctor', '--explain', '-', '-o', 'json'], { input: REFUSED });
  t.equal(code, 1);
  t.match(JSON.parse(stdout).findings, [
    { cause: 'backend-down', webhook: USERS, evidence: /refused/, fix: /get pods/ },
  ]);

  const file = join(tempDir(t), 'log.txt');
  writeFileSync(file, `\ufeff${REFUSED}\r\n`, 'utf16le');
  const text = await cli(['doctor', '--explain', file]);
  t.match(text, { code: 1, stdout: /backend-down \(likely\)/ });
  t.notMatch(text.stdout, '\x1b');
  t.match(await cli(['doctor', '--explain', '-'], { input: 'all is well' }), {
    code: 0,
    stdout: /No findings/,
  });
});

t.test('exits with 2 when it cannot run', async (t) => {
  const cases = [
    [['--explain', 'no-such.log'], '', /cannot read no-such.log/],
    [['--explain', '-'], '\n', /is empty/],
    [['--explain', '-'], gzipSync(REFUSED), /is compressed/],
    [[], '', /no usable kubeconfig/],
  ] as const;
  for (const [args, input, stderr] of cases)
    t.match(await cli(['doctor', ...args], { input }), { code: 2, stderr });
});

t.test('the end of an error, pasted alone, gets a note and no finding', async (t) => {
  t.match(reportOf(UNTRUSTED), { findings: { length: 0 }, notes: [/ca-mismatch.*Paste the whole error/] });
  t.same(reportOf('all is well').notes, []);
  t.notMatch(reportOf(DENIAL).notes.join(), 'ca-mismatch');
});

t.test('reads every log that is named', async (t) => {
  const dir = tempDir(t);
  const logs = [failure('EOF'), '  connection refused', '', failure(UNTRUSTED)].map((text, index) => {
    writeFileSync(join(dir, `${index} it's.log`), text);
    return join(dir, `${index} it's.log`);
  });
  const { stdout } = await cli([
    'doctor',
    '--explain',
    ...logs.slice(0, 3),
    '--explain',
    logs[3],
    '-o',
    'json',
  ]);
  t.same(
    JSON.parse(stdout).findings.map(({ cause }) => cause),
    ['unknown', 'ca-mismatch'],
  );
});

t.test('a log of very short CRLF lines fits a small heap', async (t) => {
  const input = 'a\r\n'.repeat(4_000_000) + REFUSED;
  const env = { NODE_OPTIONS: '--max-old-space-size=96' };
  t.match(await cli(['doctor', '--explain', '-'], { input, env }), { code: 1, stdout: /backend-down/ });
});

t.test('the report tells a mutating entry from its validating namesake', async (t) => {
  const report = reportOf(REFUSED);
  const findings = ['mutating/a', 'validating/a'].map((configuration) => ({
    ...report.findings[0],
    configuration,
  }));
  t.match(formatText({ ...report, findings }, false), `Entries: ${USERS} (mutating), ${USERS}\n`);
});

t.test('the last line is no all-clear when an entry went unchecked', async (t) => {
  const row = { webhook: USERS, configuration: 'validating/a', service: 'ok', certificate: 'ok' };
  const withCall = (call: string) => formatText({ ...reportOf(''), entries: [{ ...row, call }] }, true);
  t.match(withCall('not run'), '\x1b[33mNo findings in the checks that ran.');
  t.match(withCall('unseen'), '\x1b[32mNo findings.');
});
