import t from 'tap';
import { carriesMute, isMuted, muted, MUTE_KEY, unmuted } from '../../src/registration/mute.js';

const exists = { key: MUTE_KEY, operator: 'Exists' };
const absent = { key: MUTE_KEY, operator: 'DoesNotExist' };
const theirs = { key: 'team', operator: 'Exists' };
const entryWith = (objectSelector?: object): any => ({ name: 'a', future: 1, objectSelector });

t.test('a mute is appended, and taken off without a trace', async (t) => {
  const entry = entryWith({ matchLabels: { a: 'b' }, matchExpressions: [theirs] });
  const before = structuredClone(entry);
  t.strictSame(
    muted(entry),
    entryWith({ matchLabels: { a: 'b' }, matchExpressions: [theirs, exists, absent] }),
  );
  t.strictSame(unmuted(muted(entry)), before);
  t.strictSame(entry, before, 'the argument is left as it was');
  t.strictSame(unmuted(muted(entryWith({}))), entryWith({}));
  t.ok(isMuted(muted(entryWith())), 'an entry with no selector');
});

t.test('an entry that needs no change is given back itself', async (t) => {
  const [plain, silent] = [entryWith({}), entryWith({ matchExpressions: [absent, theirs, exists] })];
  t.equal(unmuted(plain), plain);
  t.equal(muted(silent), silent);
});

t.test('half a mute', async (t) => {
  const half = entryWith({ matchExpressions: [exists, exists] });
  t.notOk(isMuted(half));
  t.ok(carriesMute(half));
  t.strictSame(muted(half), entryWith({ matchExpressions: [exists, absent] }));
  t.strictSame(unmuted(half), entryWith({}));
});

t.test('another use of the key is not a mute', async (t) => {
  const entry = entryWith({ matchExpressions: [{ key: MUTE_KEY, operator: 'In', values: ['a'] }] });
  t.notOk(carriesMute(entry));
  t.strictSame(unmuted(muted(entry)), entry);
});
