import assert from 'node:assert/strict';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import t from 'tap';
import { formatFloat } from '../../../src/go/float.js';
import { utf8Bytes } from '../../../src/go/go-string.js';
import { unescapeBytes } from '../../../src/go/unquote.js';
import { parsePrometheusDuration } from '../../../src/webhooks/rulegroups/duration.js';
import { expressionFault } from '../../../src/webhooks/rulegroups/promql/parser.js';
import { RegexChecker } from '../../../src/webhooks/rulegroups/regex/checker.js';
import { templateChecker } from '../../../src/webhooks/rulegroups/template/parser.js';
import { check } from '../../support/property.js';

const promql = (text: string) => expressionFault(text, new RegexChecker());
const template = templateChecker('__alert_A');

const oneOf = (words: string) => fc.constantFrom(...words.split(' '));
const soupOf = (piece: fc.Arbitrary<string>) => fc.array(piece, { maxLength: 8 }).map((all) => all.join(''));
const anyCharacter = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 1 }),
  fc.constantFrom(' ', '\n', '\ud800'),
);

/** Fills the gaps of a template literal from arbitraries. */
const form = (texts: TemplateStringsArray, ...gaps: fc.Arbitrary<any>[]) =>
  fc.tuple(...gaps).map((values) => String.raw({ raw: texts }, ...values));

const shallow = { maxDepth: 4, depthIdentifier: 'expression' };
const { vector, scalar, range } = fc.letrec<Record<string, string>>((tie) => ({
  vector: fc.oneof(
    shallow,
    oneOf('up a:b{c!~"d.*",} {__name__="x"} sum hour()'),
    form`(${tie('vector')})`,
    form`-${tie('vector')}`,
    form`${oneOf('rate delta max_over_time')}(${tie('range')})`,
    form`${oneOf('sum AVG')} by (a, on) (${tie('vector')})`,
    form`topk(${tie('scalar')}, ${tie('vector')}) without ()`,
    form`${tie('vector')} ${oneOf('+ ^ > atan2')} (${tie('scalar')})`,
    form`(${tie('vector')}) ${oneOf('and unless * ==')} on (a) # why\n (${tie('vector')})`,
  ),
  scalar: fc.oneof(
    shallow,
    oneOf('1 .5e3 0x1F NaN time()'),
    form`scalar(${tie('vector')})`,
    form`(${tie('scalar')} <= bool ${tie('scalar')})`,
  ),
  range: fc.oneof(shallow, oneOf('up[5m] up[1h30m]@end()'), form`(${tie('vector')})[1h:] offset -1d`),
}));

const { body, pipeline } = fc.letrec<Record<string, string>>((tie) => ({
  pipeline: fc.oneof(
    shallow,
    oneOf('. $ .a.b "}}" `{{` -1.5e3 \'x\' nil'),
    form`printf ${oneOf('"%f" 1')} (${tie('pipeline')}).a`,
    form`${tie('pipeline')} | humanize`,
  ),
  body: fc.oneof(
    shallow,
    oneOf('text }} {{/*{{*/}}'),
    form`${tie('body')}{{- ${tie('pipeline')} -}}`,
    form`{{ ${oneOf('if with')} $a := ${tie('pipeline')} }}${tie('body')}{{ else }}{{ $a }}{{ end }}`,
    form`{{ range $k, $v := ${tie('pipeline')} }}${tie('body')}{{ break }}{{ end }}`,
  ),
}));

await check(
  t,
  'a well-typed expression is valid, and fits only where its type is expected',
  fc.property(vector, scalar, range, (v, s, m) => {
    assert.equal(promql(`clamp(${v}, ${s}, scalar(rate(${m})))`), undefined);
    for (const misplaced of [`rate(${v})`, `abs(${s})`, `vector(${m})`]) {
      assert.match(promql(misplaced) ?? '', /^1:1: expected type/);
    }
    assert.ok(promql(`(${v}`) && promql(`${v})`) && promql(`${v} up`));
  }),
);

await check(
  t,
  'a well-formed template is valid, and its variables and blocks end where they should',
  fc.property(body, pipeline, (text, value) => {
    assert.equal(template(text), undefined);
    for (const stray of ['{{ end }}', '{{ $a }}', '{{ break }}', `{{ if ${value} }}`])
      assert.ok(template(text + stray));
  }),
);

const PIECES = {
  promql: oneOf(
    'up sum by rate ( ) { } [ ] : , = =~ " \' ` \\ 5m 1 0x . e - ^ @ offset bool on group_left #',
  ),
  template: oneOf(
    '{{ {{ }} }} - /* */ if else end range define block $a := = , | ( ) . " \' ` \\ 1 0x _ i len',
  ),
};
for (const [language, faultOf] of Object.entries({ promql, template })) {
  await check(
    t,
    `${language}: any text gets a verdict, and an error has a place inside the text`,
    fc.property(soupOf(fc.oneof(PIECES[language], PIECES[language], anyCharacter)), (text) => {
      const fault = faultOf(text);
      if (fault === undefined) return;
      const [line, column] = /^(\d+):(\d+): \S/.exec(fault)!.slice(1).map(Number);
      assert.ok(column <= [...text.split('\n')[line - 1]].length + 1, fault);
    }),
    2000,
  );
}

// Without the forms on which re2js and Go 1.19 differ: `(?<`, a name used twice, and newer classes.
const regexPiece = oneOf(
  String.raw`a bc . - , 1 ( ( ) ) (?: (?i) (?-s: [ [^ ] ] ^ $ * + ? | | { } {0} {2,} {0,3} {600} \ \b \B \z \d \pN \P{Han} \Q \E \x41 \x \0 [:alpha:] [: :] é 😀`,
);
await check(
  t,
  'reducing a regular expression changes neither its validity nor whether it matches the empty string',
  fc.property(soupOf(regexPiece), (pattern) => {
    // re2js takes `[:]` inside a class for a class name, and Go does not.
    fc.pre(!pattern.includes('[:]'));
    let expected;
    try {
      RE2JS.compile(pattern);
      expected = RE2JS.compile(`^(?:${pattern})$`).matches('');
    } catch {
      expected = 'invalid';
    }
    const result = new RegexChecker().check(pattern);
    assert.equal(result.fault === undefined ? result.matchesEmpty() : 'invalid', expected);
  }),
  2000,
);

const UNITS = { y: 31_536e6, w: 6048e5, d: 864e5, h: 36e5, m: 6e4, s: 1000, ms: 1 };
await check(
  t,
  'a duration is the sum of its terms, which must come in order',
  fc.property(fc.subarray(Object.keys(UNITS), { minLength: 1 }), fc.nat(280), (units, count) => {
    const terms = units.map((unit) => `${count}${unit}`);
    assert.equal(
      parsePrometheusDuration(terms.join('')),
      count * units.reduce((sum, unit) => sum + UNITS[unit], 0),
    );
    if (terms.length > 1) assert.equal(parsePrometheusDuration(terms.toReversed().join('')), undefined);
  }),
);

await check(
  t,
  'a threshold reads back as the same number, in PromQL too',
  fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (value) => {
    const text = formatFloat(value);
    assert.equal(Number(text), value);
    assert.equal(/e[+-]\d\d/.test(text), value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6));
    assert.equal(promql(`up > ${text}`), undefined);
  }),
);

await check(
  t,
  'a string is the same whether its characters are escaped as bytes or as code points',
  fc.property(fc.string({ unit: 'binary' }), (text) => {
    const asBytes = Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
    const asCodePoints = [...text].map((each) => `\\U${each.codePointAt(0)!.toString(16).padStart(8, '0')}`);
    assert.equal(unescapeBytes(`é${asBytes}é${asCodePoints.join('')}`, '"'), utf8Bytes(`é${text}é${text}`));
  }),
);
