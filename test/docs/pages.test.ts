import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import t from 'tap';
import { createProgram } from '../../src/cli/program.js';
import { ROOT } from '../support/cleanup.js';
import { stepsOf } from '../support/guide.js';
import { run } from '../support/process.js';

const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(ROOT, folder, name) : []));
const MANUAL = ['docs', 'docs/guides', 'docs/design'];
const PAGES = ['.', 'conformance', 'certs', ...MANUAL].flatMap(pagesIn);
const read = (page) => readFileSync(page, 'utf8');

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

t.test('every link between pages leads somewhere', async (t) => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].map(([, file, anchor]) => ({
      page,
      file,
      anchor,
    })),
  );
  const broken = links.filter(({ page, file, anchor }) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  t.ok(links.length > 30);
  t.same(broken, []);
});

t.test('the README links to every page', async (t) => {
  const readme = read(join(ROOT, 'README.md'));
  t.same(
    MANUAL.flatMap(pagesIn).filter((page) => !readme.includes(`(${relative(ROOT, page)}`)),
    [],
  );
});

t.test('every command line in the docs uses flags that exist', async (t) => {
  const lines = createProgram().commands.flatMap((command) => {
    const known = ['--help', ...command.options.map(({ long }) => long)];
    const usage = new RegExp(`ks-admission ${command.name()}( [^\`|;&#\\n]*)`, 'g');
    return PAGES.flatMap((page) => [...read(page).matchAll(usage)]).map(([line, rest]) => ({
      line,
      unknown: (rest.split(' -- ')[0].match(/(?<= )--[a-z-]+/g) ?? []).filter(
        (flag) => !known.includes(flag),
      ),
    }));
  });
  t.ok(lines.length > 15);
  t.same(
    lines.filter(({ unknown }) => unknown.length),
    [],
  );
});

t.test("the Chinese operator's guide shows the commands and the output of the English one", async (t) => {
  t.strictSame(stepsOf('docs/guides/operator.zh-CN.md'), stepsOf('docs/guides/operator.md'));
});

t.test('npm test takes a folder, as CONTRIBUTING.md says', async (t) => {
  const { stdout } = await run(process.execPath, [join(ROOT, 'scripts/test.js'), 'list', 'test/docs/']);
  t.strictSame(stdout.trim().split('\n').sort(), ['test/docs/pages.test.ts', 'test/docs/reference.test.ts']);
});
