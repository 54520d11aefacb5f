import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseMailAddress } from '../../src/go/mail-address.js';

t.test('gives the answers of Go 1.16.10', async (t) => {
  // Each line is an input, and the Address field from net/mail's ParseAddress, or null for an error.
  const recorded = readFileSync(join(import.meta.dirname, 'fixtures', 'mail-addresses.jsonl'), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.ok(recorded.length > 500);
  t.strictSame(
    recorded.map(([input]) => [input, parseMailAddress(input) ?? null]),
    recorded,
  );
});

t.test('takes megabytes of any part', async (t) => {
  const many = (text: string) => text.repeat(2_000_000 / text.length);
  const cases: Record<string, [string, boolean]> = {
    atom: [`${many('a.b')}@x`, true],
    blanks: [`${many(' ')}a@${many(' ')}x${many('\t')}`, true],
    escapes: [`"${many('\\"')}"@x`, true],
    'open quote': [`a "${many('\\"')}`, false],
    words: [`${many('a ')}<a@x>`, true],
    'nested comments': [`a@x ${many('(')}${many(')')}`, true],
    'open comments': [`a@x ${many('(')}`, false],
    'comments in a row': [`a@x ${many('()')}`, true],
    'words in a comment': [`a@x (${many('=? ')})`, true],
    'nested groups': [`${many('g:')}a@x${many(';')}`, false],
    'base64 in an unknown charset': [`=?x?b?${many('YWJj')}?= <a@x>`, false],
    'broken base64': [`=?x?b?${many('YWJj')}YW!j?= <a@x>`, true],
    'quoted-printable in an unknown charset': [`=?x?q?${many('=41a')}?= <a@x>`, false],
  };
  for (const [name, [text, valid]] of Object.entries(cases))
    t.equal(parseMailAddress(text) !== undefined, valid, name);
});
