import fc from 'fast-check';
import t from 'tap';
import { Parser } from 'tap-parser';
import { parseCases } from '../../../src/commands/conformance/cases.js';
import { junitReport } from '../../../src/commands/junit.js';
import { summaryReport, tapReport } from '../../../src/commands/conformance/report.js';
import { CannotRunError } from '../../../src/output/errors.js';
import { check } from '../../support/property.js';

const PIECES = [
  ...'\n\r\0\u001b\u0085\u2028\ufffe\uffff#\\{}<>&"\' a😀',
  '\ud800',
  '\udc00',
  ']]>',
  ' # SKIP',
  '# TODO',
  '\nok 9',
  '\n  ...',
];
const text = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 6 });
const outcomes = fc.array(
  fc.record({
    suite: text,
    name: text,
    status: fc.constantFrom('passed' as const, 'failed' as const, 'skipped' as const),
    reason: text,
    diff: fc.array(text, { maxLength: 2 }),
    seconds: fc.constant(0.5),
  }),
  { minLength: 1, maxLength: 4 },
);

// XML 1.0's Char, without the markup characters; or an entity.
const CHARS = String.raw`(?:(?![<>&"])[\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]|&(?:amp|lt|gt|quot);)*`;
const XML_TOKEN = new RegExp(String.raw`<(/?)([a-z-]+)(?: [a-z]+="${CHARS}")*(/?)>${CHARS}`, 'guy');

/** The names of the elements, or undefined when the text is not well formed. */
function elementsOf(xml: string) {
  const body = xml.slice(xml.indexOf('\n') + 1);
  const [open, seen]: [string[], string[]] = [[], []];
  let length = 0;
  for (const [token, closing, name, empty] of body.matchAll(XML_TOKEN)) {
    length += token.length;
    if (closing && open.pop() !== name) return undefined;
    if (!closing) seen.push(name!);
    if (!closing && !empty) open.push(name!);
  }
  return length === body.length && !open.length ? seen : undefined;
}

t.test('any text is safe', async (t) => {
  await check(
    t,
    'in TAP, as tap reads it',
    fc.property(outcomes, (all) => {
      const events = Parser.parse(tapReport(all));
      const points = events.filter(([type]) => type === 'assert').map(([, point]) => point);
      const statusOf = ({ ok, skip, todo }) => (todo ? 'todo' : skip ? 'skipped' : ok ? 'passed' : 'failed');
      return (
        !events.some(([type]) => type === 'extra' || type === 'child') &&
        points.length === all.length &&
        all.every(
          ({ status, reason }, index) =>
            statusOf(points[index]) === status &&
            (status !== 'failed' || points[index].diag.message === reason),
        )
      );
    }),
  );
  await check(
    t,
    'in JUnit XML',
    fc.property(outcomes, (all) => {
      const elements = elementsOf(junitReport(all));
      const count = (name: string) => elements?.filter((element) => element === name).length;
      return (
        count('testcase') === all.length &&
        count('failure') === all.filter(({ status }) => status === 'failed').length
      );
    }),
  );
  await check(
    t,
    'in the summary',
    fc.property(outcomes, (all) => !/(?!\n)\p{Cc}|^ok 9/mu.test(summaryReport(all))),
  );
});

t.test('a case file is read, or refused with its line', async (t) => {
  const valid = {
    name: 'a',
    path: '/a',
    operation: 'CREATE',
    object: { apiVersion: 'v1', kind: 'A' },
    expect: { allowed: true },
  };
  const field = fc.constantFrom(...Object.keys(valid), 'cluster', 'original', 'kubefed', 'other');
  const line = fc.oneof(
    text.map((each) => each.replaceAll('\n', '')),
    fc.tuple(field, fc.jsonValue()).map(([key, value]) => JSON.stringify({ ...valid, [key]: value })),
  );
  await check(
    t,
    'whatever the line holds',
    fc.property(line, (second) => {
      try {
        return (
          parseCases({ name: 'f', text: `${JSON.stringify({ ...valid, name: 'first' })}\n${second}\n` })
            .length === (second.trim() ? 2 : 1)
        );
      } catch (error) {
        return error instanceof CannotRunError && error.message.startsWith('f:2: ');
      }
    }),
  );
});
