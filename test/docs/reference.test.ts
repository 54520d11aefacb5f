// UPDATE_REFERENCE=1 rewrites the page's tables from the code.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import t from 'tap';
import { createProgram } from '../../src/cli/program.js';
import { qualifiedName } from '../../src/k8s/resource.js';
import { createMetrics } from '../../src/server/metrics.js';
import { WEBHOOKS } from '../../src/webhooks/index.js';
import { ROOT } from '../support/cleanup.js';

const PAGE = join(ROOT, 'docs', 'reference.md');
const { commands } = createProgram();

const code = (text) => `\`${text}\``;
const codes = (texts) => texts.map(code).join(', ');
const sentence = (text) => text[0].toUpperCase() + text.slice(1);
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

function flagsOf(command) {
  const rows = command.options.map(
    ({ flags, description, argChoices, defaultValue, defaultValueDescription }) => {
      const [, meaning, stated] = /^(.*?)(?: \(default: (.*)\))?$/.exec(description)!;
      const fallback =
        stated ?? defaultValueDescription ?? (defaultValue === undefined ? '' : code(defaultValue));
      return [code(flags), meaning + (argChoices ? ` (${codes(argChoices)})` : ''), fallback];
    },
  );
  return `### ${code(command.name())}\n\n${sentence(command.description())}.\n\n${table(['Flag', 'Meaning', 'Default'], rows)}`;
}

const { registry } = createMetrics({ caches: () => [], certificateExpiry: () => undefined }, []);

const SECTIONS = {
  commands: commands.map(flagsOf).join('\n\n'),
  paths: table(
    ['Webhook', 'Family', 'Path', 'Reviews'],
    WEBHOOKS.map(({ id, family, type, path, resource, operations }) => [
      code(id),
      code(family),
      code(path),
      `${operations.join(', ')} of ${code(qualifiedName(resource))}${type === 'mutating' ? ', mutating' : ''}`,
    ]),
  ),
  'older paths': table(
    ['Webhook', 'Older path'],
    WEBHOOKS.flatMap(({ id, legacyPaths }) => legacyPaths.map((path) => [code(id), code(path)])),
  ),
  metrics: table(
    ['Metric', 'Type', 'Labels', 'Meaning'],
    registry
      .getMetricsAsArray()
      .map(({ name, type, labelNames, help }: any) => [code(name), type, codes(labelNames), help]),
  ),
};

t.test('the reference lists the commands, flags, paths and metrics that the code has', async (t) => {
  const page = readFileSync(PAGE, 'utf8');
  let wanted = page;
  for (const [name, content] of Object.entries(SECTIONS)) {
    const section = new RegExp(`(<!-- generated: ${name} -->)[^]*?(<!-- end -->)`);
    t.match(page, section);
    wanted = wanted.replace(section, (_, start, end) => `${start}\n\n${content}\n\n${end}`);
  }
  wanted = await format(wanted, { ...(await resolveConfig(PAGE)), filepath: PAGE });
  if (process.env.UPDATE_REFERENCE) writeFileSync(PAGE, wanted);
  t.equal(
    readFileSync(PAGE, 'utf8'),
    wanted,
    'else run: UPDATE_REFERENCE=1 npm test test/docs/reference.test.ts',
  );
});

t.test("every command's help has an example", async (t) => {
  for (const command of commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    t.match(help, new RegExp(`Examples?:\\n.*ks-admission ${command.name()}`));
  }
});
