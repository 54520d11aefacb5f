import { build } from 'esbuild';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { mutateRuleGroup } from '../../../src/webhooks/rulegroups/mutate.js';
import { GLOBAL_RULE_GROUP, RULE_GROUP } from '../../../src/webhooks/rulegroups/resources.js';
import { validateRuleGroup } from '../../../src/webhooks/rulegroups/validate.js';

const groupOf = (...rules: unknown[]) => ({ metadata: { name: 'g' }, spec: { rules } });
const validate = (...rules: unknown[]): any => validateRuleGroup(RULE_GROUP, groupOf(...rules));

function mutated(object: object) {
  const { patch = [] }: any = mutateRuleGroup(GLOBAL_RULE_GROUP, object);
  return jsonPatch.applyPatch(object, patch, true, false).newDocument as any;
}

t.test('a rule without expr is admitted with a warning', async (t) => {
  t.strictSame(validate({ alert: 'A', expr: 'up' }, { alert: 'B', expr: null }), {
    allowed: true,
    warnings: ['spec.rules[1] has no expr, which KubeSphere reads as the number 0'],
  });
});

t.test('keys that JavaScript treats specially are checked like any other', async (t) => {
  const labels = JSON.parse('{"__proto__":"{{ constructor }}"}');
  t.match(
    validate({ alert: 'A', expr: 'toString(up)', labels }).message,
    /unknown function.*"__proto__": 1:4: function/,
  );
});

t.test('a template may not define the name that Prometheus gives it', async (t) => {
  const annotations = { a: '{{ define "__alert_节" }}x{{ end }}' };
  t.match(validate({ alert: '节', expr: 'up', annotations }).message, /multiple definition/);
  t.ok(validate({ alert: 'B', expr: 'up', annotations }).allowed);
});

t.test('huge groups get a short answer', async (t) => {
  const labels = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`a-${index}`, '{{']));
  t.ok(validate({ alert: 'A', expr: 'up', labels }).message.length < 17_000);
  t.match(validate({ alert: 'A', expr: 'a'.repeat(3 * 2 ** 20 + 1) }), {
    code: 413,
    message: /limit of 3 MiB/,
  });
});

t.test('mutation sorts by UTF-8 bytes, copes with nulls, and changes nothing the second time', async (t) => {
  const names = [null, { cluster: '😀', namespace: 'ignored', names: ['b', null] }, { cluster: '\uff5e' }];
  const node = { names, comparator: '>', metricThreshold: { cpu: { load1m: 1e21 } } };
  const once = mutated(groupOf({ alert: 'A', labels: null, exprBuilder: { node } }, null));
  const [first, second] = once.spec.rules;
  t.equal(first.expr, 'node:load1:ratio{node=~"(|b)"} > 1e+21');
  t.strictSame([first.clusterSelector, first.namespaceSelector], [{ inValues: ['\uff5e', '😀'] }, undefined]);
  t.not(first.labels.rule_id, second.labels.rule_id);
  t.strictSame(mutateRuleGroup(GLOBAL_RULE_GROUP, once), { allowed: true });
});

t.test('the list of families does not load the parsers', async (t) => {
  const entry = 'src/webhooks/index.ts';
  const options = {
    bundle: true,
    write: false,
    metafile: true,
    packages: 'external',
    platform: 'node',
  } as const;
  const { inputs } = (await build({ entryPoints: [entry], ...options })).metafile;
  const loaded = new Set([entry]);
  for (const file of loaded) {
    for (const { path, kind } of inputs[file]?.imports ?? []) if (kind !== 'dynamic-import') loaded.add(path);
  }
  t.strictSame([...loaded].filter((file) => /rulegroups|re2js|socks/.test(file)).sort(), [
    'src/webhooks/rulegroups/index.ts',
    'src/webhooks/rulegroups/resources.ts',
  ]);
});
