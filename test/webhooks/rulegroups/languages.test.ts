// fixtures/ holds generated inputs with the verdicts of Go 1.19.8's regexp and text/template packages,
// called as Prometheus calls them, and of `promtool check rules` 2.42.0.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { expressionFault } from '../../../src/webhooks/rulegroups/promql/parser.js';
import { MAX_REGEX_PARTS, RegexChecker } from '../../../src/webhooks/rulegroups/regex/checker.js';
import { MAX_NESTING } from '../../../src/webhooks/rulegroups/scanner.js';
import { templateChecker } from '../../../src/webhooks/rulegroups/template/parser.js';

const promql = (text: string) => expressionFault(text, new RegexChecker());
const template = templateChecker('__alert_A');
const regex = (text: string) => new RegexChecker().check(text).fault;

const VERDICTS = {
  promql: (text: string) => (promql(text) ? 'invalid' : 'valid'),
  template: (text: string) => (template(text) ? 'invalid' : 'valid'),
  regex(text: string) {
    const result = new RegexChecker().check(text);
    if (result.fault !== undefined) return 'invalid';
    return result.matchesEmpty() ? 'matches empty' : 'valid';
  },
};

for (const [language, verdictOf] of Object.entries(VERDICTS)) {
  const lines = readFileSync(new URL(`fixtures/${language}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n');
  const differing = lines
    .map((line) => JSON.parse(line))
    .filter(([text, verdict]) => verdictOf(text) !== verdict);
  t.strictSame([lines.length, differing], [600, []], `${language}: the same verdicts as Go`);
}

t.test('an error gives the place and the cause', async (t) => {
  const errors: [string | undefined, string][] = [
    [promql('up ==\n  '), '2:3: unexpected end of input, expected an expression'],
    [promql('1 + rate(up)'), '1:5: expected type range vector for argument 1 of "rate", got instant vector'],
    [promql('up{a="节点\\d"}'), '1:9: invalid escape sequence \\d; write \\\\ for a backslash'],
    [promql('up{a=~"x(y"}'), '1:7: error parsing regexp "x(y": 1:2: missing closing )'],
    [promql('sum(up) offset 5m'), '1:9: "offset" can only follow a selector, a range or a subquery'],
    [regex('ab{1001}'), 'error parsing regexp "ab{1001}": invalid repeat count: "{1001}"'],
    [regex('a\\p{Toto}'), 'error parsing regexp "a\\\\p{Toto}": 1:2: unknown Unicode class: "\\\\p{Toto}"'],
    [template('a\n{{ $value | round }}'), '2:13: function "round" not defined'],
    [template('{{ $labels.app-name }}'), '1:15: unexpected character "-"'],
    [template('x {{ if 1 }}'), '1:6: this "if" has no {{ end }}'],
    [template('high: {{ $value'), '1:7: unclosed action: there is no "}}" for this "{{"'],
  ];
  for (const [actual, expected] of errors) t.equal(actual, expected);
});

t.test('deep and long input gets an answer', async (t) => {
  const nested = (open: string, inner: string, close: string, depth: number) =>
    open.repeat(depth) + inner + close.repeat(depth);
  const shapes: [typeof promql, string, string, string][] = [
    [promql, '(', 'up', ')'],
    [promql, 'abs(', 'up', ')'],
    [promql, '-', '1', ''],
    [promql, 'up^', 'up', ''],
    [(text) => template(`{{${text}}}`), '(', '1', ')'],
    [template, '{{if 1}}', '', '{{end}}'],
  ];
  for (const [check, ...shape] of shapes) {
    t.equal(check(nested(...shape, 20_000)), undefined, `20,000 of ${shape[0]}`);
    t.match(check(nested(...shape, MAX_NESTING + 1)), /over the limit of 100000 nested levels$/);
  }
  t.equal(promql(nested('up{a=~"x.+"} + ', '1', '', 20_000)), undefined, 'many terms in a row');
  t.equal(regex(nested('(', 'a', ')', 990)), undefined);
  t.match(regex(nested('(', 'a', ')', 1001)), /nests too deeply$/);
});

t.test('the regular expressions of a group share one budget', async (t) => {
  const names = Array.from({ length: 50_000 }, (_, index) => `node-${index}.lan`);
  t.equal(regex(`(${names.join('|')})`), undefined, 'a list of names costs next to nothing');
  t.equal(regex('\\pL{0,1000}'.repeat(500)), undefined, 'repeats and classes are not expanded');
  const checker = new RegexChecker();
  const half = '\\d'.repeat(MAX_REGEX_PARTS / 2);
  t.equal(checker.check(half).fault, undefined);
  t.match(checker.check(`${half}+`).fault, /over the limit of 25000 parts in all$/);
});
