import { execFileSync } from 'node:child_process';
import t from 'tap';
import { printable, shellWord, wantsColour } from '../../src/output/text.js';

t.test('printable', async (t) => {
  t.equal(printable('a\r\nb\tc'), 'a\\r\\nb\\tc');
  t.equal(printable('\x1b[2J\x7f\x9b'), '\\u001b[2J\\u007f\\u009b');
  t.equal(printable('a\u202eb\u2066\u2028'), 'a\\u202eb\\u2066\\u2028');
  t.equal(printable('\u061c\u200e\u200f'), '\\u061c\\u200e\\u200f');
  t.equal(printable('联邦 é 🙂 "a"'), '联邦 é 🙂 "a"');
});

t.test('a shell reads a word back as it was', async (t) => {
  const words = ['', 'a b', "it's", '$HOME', '`echo a`', '*', '~', 'a\nb', 'a\\', '"', '#a', '联邦'];
  const output = execFileSync('sh', ['-c', `printf '%s|' ${words.map(shellWord).join(' ')}`]).toString();
  t.strictSame(output.split('|').slice(0, -1), words);
  t.equal(shellWord('--url=https://a.b:1/c'), '--url=https://a.b:1/c', 'a plain word needs no quotes');
});

t.test('colour is for terminals that want it', async (t) => {
  t.ok(wantsColour({ isTTY: true }, {}));
  t.ok(wantsColour({ isTTY: true }, { NO_COLOR: '' }));
  t.notOk(wantsColour({}, {}));
  t.notOk(wantsColour({ isTTY: true }, { NO_COLOR: '1' }));
  t.notOk(wantsColour({ isTTY: true }, { TERM: 'dumb' }));
});
