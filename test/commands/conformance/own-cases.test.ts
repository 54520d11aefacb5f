import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { casesFile, patchOf, startStandIn } from './stand-in.js';

const object = { apiVersion: 'a.example/v1', kind: 'Widget', metadata: { name: 'w' }, spec: { size: 1 } };
const create = { name: 'create', path: '/mine', operation: 'CREATE', object };
const expecting = (expect: object, rest = {}) => [{ ...create, expect, ...rest }];
const RESIZE = { op: 'replace', path: '/spec/size', value: 2 };
const LABEL = { op: 'add', path: '/metadata/labels', value: { team: 'a' } };
const labelled = (team: string) => ({ ...object, metadata: { name: 'w', labels: { team } } });

t.test("on a team's own path, a patch may change only what the case expects", async (t) => {
  const resized = expecting({ allowed: true, spec: { size: 2 } });
  const patching = (...operations: object[]) => startStandIn(t, () => patchOf(operations));
  t.match(await (await patching(RESIZE))(resized), { code: 0 });
  const renaming = await patching(RESIZE, { op: 'replace', path: '/metadata/name', value: 'x' });
  t.match(await renaming(resized), { code: 1, stdout: '+ metadata.name: "x"' });
  t.match(await renaming(resized, '--expect=original'), { code: 1, stdout: '+ metadata.name: "x"' });
  t.match(await (await patching(RESIZE, LABEL))(resized), { code: 1, stdout: '+ metadata.labels.team: "a"' });

  const labelling = await patching(LABEL);
  t.match(await labelling(expecting({ allowed: true, object: labelled('a') })), { code: 0 });
  t.match(await labelling(expecting({ allowed: true, object: labelled('b') })), {
    code: 1,
    stdout: '- metadata.labels.team: "b"\n  + metadata.labels.team: "a"',
  });
  t.match(await (await patching())(expecting({ allowed: true, object: labelled('a') })), { code: 1 });
  t.match(await labelling(expecting({ allowed: true, object, spec: {} })), { code: 2, stderr: 'not both' });
});

t.test('<uuid> stands for a new UUID that is unique in the object', async (t) => {
  const cases = expecting({ allowed: true, spec: { size: 1, ids: ['<uuid>', '<uuid>'] } });
  const codeWith = async (...value: string[]) =>
    (await (await startStandIn(t, () => patchOf([{ op: 'add', path: '/spec/ids', value }])))(cases)).code;
  const uuid = randomUUID();
  t.equal(await codeWith(uuid, randomUUID()), 0);
  t.equal(await codeWith(uuid, uuid), 1);
  t.equal(await codeWith(uuid, 'other'), 1);
});

t.test('contains names parts of the message', async (t) => {
  const run = await startStandIn(t, () => ({ allowed: false, status: { message: 'rule 1 is bad' } }));
  const cases = (...contains: string[]) =>
    expecting({ allowed: false, message: 'other' }, { compare: 'decision', contains });
  t.match(await run(cases('rule 1', 'bad')), { code: 0 });
  t.match(await run(cases('rule 1', 'rule 2')), { code: 1, stdout: 'should contain "rule 2"' });
});

t.test('--expect original accepts any order where the original has no fixed one', async (t) => {
  const denial = (message: string) => expecting({ allowed: false, message });
  const denying = (message: string) => startStandIn(t, () => ({ allowed: false, status: { message } }));
  const quota = await denying('failed quota: w: must specify limits.memory,limits.cpu');
  const limits = denial('failed quota: w: must specify limits.cpu,limits.memory');
  t.match(await quota(limits, '--expect=original'), { code: 0 });
  t.match(await quota(limits), { code: 1 }, 'ks-admission sorts');
  t.match(await quota(denial('failed quota: w: must specify limits.cpu'), '--expect=original'), { code: 1 });
  const rules = await denying('invalid rules: [group "g": b- group "g": a-]');
  t.match(await rules(denial('invalid rules: [group "g": a- group "g": b-]'), '--expect=original'), {
    code: 0,
  });

  const spec = (...names: string[]) => ({ expr: `up{node=~"(${names.join('|')})"} > 1`, inValues: names });
  const global = await startStandIn(t, () => patchOf([{ op: 'add', path: '/spec', value: spec('b', 'a') }]));
  const cases = (...names: string[]) =>
    expecting({ allowed: true, spec: spec(...names) }, { object: { ...object, kind: 'GlobalRuleGroup' } });
  t.match(await global(cases('a', 'b'), '--expect=original'), { code: 0 });
  t.match(await global(cases('a', 'c'), '--expect=original'), { code: 1 });
  t.match(await global(cases('a', 'b')), { code: 1 });
});

t.test('conversion cases', async (t) => {
  const converted = { ...object, apiVersion: 'a.example/v2' };
  const cases = (expect: object, rest = {}) => [
    { name: 'up', path: '/mine', desiredAPIVersion: 'a.example/v2', objects: [object], expect, ...rest },
  ];
  const success = cases({ status: 'Success', objects: [converted] });
  const giving = (result: object, rest = {}) =>
    startStandIn(t, () => ({ result: { status: 'Success' }, convertedObjects: [result], ...rest }));
  t.match(await (await giving({ ...converted, status: null }))(success), { code: 0 }, 'null is as absent');
  t.match(await (await giving(object))(success), { code: 1, stdout: '+ objects[0].apiVersion' });
  t.match(await (await giving(converted, { uid: 'x' }))(success), { code: 1, stdout: "request's uid" });
  t.match(await (await giving(converted))(cases({ status: 'Failure' })), { code: 1, stdout: 'should fail' });
  t.match(await (await giving(converted))(cases({ http: 400 })), { code: 1, stdout: '+ http: 200' });

  const failing = await startStandIn(t, () => ({ result: { status: 'Failure', message: 'no' } }));
  t.match(await failing(success), { code: 1, stdout: /should succeed[^]*\+ message: "no"/ });
  t.match(await failing(cases({ status: 'Failure', message: 'other' })), { code: 1 });
  t.match(await failing(cases({ status: 'Failure', message: 'other' }, { compare: 'decision' })), {
    code: 0,
  });
  const mute = await startStandIn(t, () => ({ result: { status: 'Failure' } }));
  t.match(await mute(cases({ status: 'Failure' })), { code: 1, stdout: 'gives no message' });
});

t.test('--record fills in the missing answers, which then pass', async (t) => {
  const answers: Record<string, () => object> = {
    plain: () => ({ allowed: true }),
    denied: () => ({ allowed: false, status: { code: 403, message: 'no' } }),
    resized: () => patchOf([{ op: 'replace', path: '/spec/size', value: randomUUID() }]),
    labelled: () => patchOf([LABEL]),
    broken: () => ({ uid: 'other' }),
  };
  const run = await startStandIn(t, ({ name, objects }) =>
    objects ? { result: { status: 'Success' }, convertedObjects: objects } : answers[name]!(),
  );
  const named = (name: string) => ({ ...create, name, object: { ...object, metadata: { name } } });
  const conversion = { name: 'same', path: '/mine', desiredAPIVersion: 'a.example/v1', objects: [object] };
  const file = casesFile(t, [...['plain', 'denied', 'resized', 'labelled'].map(named), conversion]);
  t.match(await run(file), { code: 2, stderr: /cases.jsonl:1: case.expect is missing.*--record/ });
  t.match(await run(file, '--record'), { code: 0, stdout: /recorded in \S+cases.jsonl:5/ });
  const recorded = readFileSync(file, 'utf8');
  t.strictSame(
    recorded.split('\n').map((line) => line && JSON.parse(line).expect),
    [
      { allowed: true },
      { allowed: false, code: 403, message: 'no' },
      { allowed: true, spec: { size: '<uuid>' } },
      { allowed: true, object: { ...object, metadata: { name: 'labelled', labels: { team: 'a' } } } },
      { status: 'Success', objects: [object] },
      '',
    ],
  );
  t.match(await run(file), { code: 0, stdout: /\n5 passed, 0 failed, 0 skipped\n$/ });

  const edited = `${recorded.replace('"no"', '"mine"')}${JSON.stringify(named('broken'))}\n`;
  writeFileSync(file, edited);
  t.match(await run(file, '--record'), { code: 1, stdout: /\n4 passed, 2 failed/ });
  t.equal(
    readFileSync(file, 'utf8'),
    edited,
    'an answer is never overwritten, and a bad reply is not recorded',
  );
  t.match(await run('-', '--record'), { code: 2, stderr: 'name them with --cases' });
});

t.test('--fail-on-skip', async (t) => {
  const run = await startStandIn(t, () => ({ allowed: true }));
  const stateful = { name: 'stateful', cluster: [object] };
  const cases = [...expecting({ allowed: true }), ...expecting({ allowed: true }, stateful)];
  t.match(await run(cases), { code: 0 });
  t.match(await run(cases, '--fail-on-skip', '-o', 'tap'), {
    code: 1,
    stdout: /not ok 3.*no check is skipped/,
  });
  t.match(await run(cases.slice(0, 1), '--fail-on-skip'), { code: 0 });
});
