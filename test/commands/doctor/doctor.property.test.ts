import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import t from 'tap';
import { bypassesProxy } from '../../../src/commands/doctor/checks/no-proxy.js';
import { Shell } from '../../../src/commands/doctor/cures/shell.js';
import { explain } from '../../../src/commands/doctor/explain.js';
import { redactProxy } from '../../../src/commands/doctor/redact.js';
import { formatText } from '../../../src/commands/doctor/report/text.js';
import { PASTED_FORMS } from '../../support/pasted-forms.js';
import { check } from '../../support/property.js';

const shell = new Shell({});
const ENDINGS = {
  'ca-mismatch': 'x509: certificate signed by unknown authority',
  'apiserver-proxy': 'Service Unavailable',
  unreachable: 'context deadline exceeded',
  leftover: 'service "hook" not found',
  unknown: 'EOF',
};

const pastedError = fc.record({
  entry: fc.stringMatching(/^[a-c]\.[a-z]{1,3}\.io$/),
  ending: fc.constantFrom(...Object.entries(ENDINGS)),
  form: fc.constantFrom(...Object.values(PASTED_FORMS)),
});
const fragment = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom(
    'failed calling webhook "a.b.c": ',
    'admission webhook "a.b.c" denied the request: ',
    'Post "https://',
    '": ',
    'invalid KubeFedConfig',
    '\x1b[2J',
    ...Object.values(ENDINGS),
  ),
);

await check(
  t,
  'a mix of pasted errors gives exactly their entries and causes',
  fc.property(fc.array(pastedError, { maxLength: 8 }), (errors) => {
    const lines = errors.map(({ entry, ending, form }) =>
      form(`failed calling webhook "${entry}": Post "https://hook.ns.svc:443/x?timeout=1s": ${ending[1]}`),
    );
    const found = explain(lines.join('\n'), shell).findings.map(
      ({ webhook, cause }) => `${webhook} ${cause}`,
    );
    const expected = new Set(errors.map(({ entry, ending }) => `${entry} ${ending[0]}`));
    return found.join() === [...expected].join();
  }),
);

await check(
  t,
  'any text gives a report with no control character but the line end',
  fc.property(
    fc.array(fragment),
    (parts) => !/[^\P{Cc}\n]/u.test(formatText(explain(parts.join(''), shell), false)),
  ),
);

await check(
  t,
  'a shell hands kubectl each name as it is',
  fc.property(fc.string(), fc.string(), fc.string({ minLength: 1 }), (name, namespace, context) => {
    const command = new Shell({ context }).on({ resource: 'secret', name, namespace }, 'get');
    const words = execFileSync('sh', ['-c', `kubectl() { printf '%s\\n' "$@"; }; ${command}`], {
      encoding: 'utf8',
    });
    return words === `--context=${context}\n--namespace=${namespace}\nget\nsecret/${name}\n`;
  }),
  50,
);

await check(
  t,
  "nothing of a proxy's password is left",
  fc.property(
    fc.constantFrom('', 'http://', 'socks5://'),
    fc.string(),
    (scheme, password) => redactProxy(`${scheme}ops:${password}@proxy:3128`) === `${scheme}***@proxy:3128`,
  ),
);

await check(
  t,
  '.svc covers a Service, whatever else NO_PROXY holds',
  fc.property(fc.string(), fc.string(), (before, after) =>
    bypassesProxy(`${before},.svc,${after}`, 'a.b.svc', 443),
  ),
);
