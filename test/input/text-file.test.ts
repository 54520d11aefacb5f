import t from 'tap';
import { decodeText } from '../../src/input/text-file.js';

const CLEAN = 'name: 联邦 🙂\nkind: é\n';
const ENCODERS = {
  'UTF-8': (text: string) => Buffer.from(text),
  'UTF-16LE': (text: string) => Buffer.from(text, 'utf16le'),
  'UTF-16BE': (text: string) => Buffer.from(text, 'utf16le').swap16(),
};

for (const [name, encode] of Object.entries(ENCODERS)) {
  t.test(name, async (t) => {
    // UTF-16 is recognised only by its BOM.
    const decode = (text: string) => decodeText(encode(name === 'UTF-8' ? text : `\ufeff${text}`));
    t.equal(decodeText(encode(CLEAN)) === CLEAN, name === 'UTF-8', 'with no BOM');
    t.equal(decodeText(encode(`\ufeff${CLEAN}`)), CLEAN, 'with a BOM');
    t.equal(decode(CLEAN.replaceAll('\n', '\r\n')), CLEAN, 'with CRLF');
    t.equal(decode(CLEAN.replaceAll('\n', '\r')), CLEAN, 'with CR');
    t.equal(decodeText(encode('')), '', 'empty');
    t.equal(decodeText(encode('\ufeff')), '', 'only a BOM');
    t.equal(decode('a'), 'a', 'one character');
  });
}

t.test('bytes that are not UTF-8 still give the ASCII text around them', async (t) => {
  t.equal(decodeText(Buffer.from('a \xa1\xb0b\xa1\xb1\r\n', 'latin1')), 'a \ufffd\ufffdb\ufffd\ufffd\n');
});

t.test('a long text keeps its number of lines, wherever its line ends fall', async (t) => {
  for (const indent of ['', ' ', '  ', '   ', '    ']) {
    const decoded = decodeText(Buffer.from(indent + 'a\r\r\n'.repeat(50_000)));
    t.ok(decoded === indent + 'a\n\n'.repeat(50_000), `shifted by ${indent.length}`);
  }
});
