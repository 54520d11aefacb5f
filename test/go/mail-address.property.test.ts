import fc from 'fast-check';
import t from 'tap';
import { parseMailAddress } from '../../src/go/mail-address.js';
import { check } from '../support/property.js';

const piece = fc.constantFrom(
  ...'()<>[]:;@\\,." \t\n\0é',
  'a',
  'a@b',
  '<a@b>',
  '=?x?q?a?=',
  '=?utf-8?b?YQ==?=',
);
const noise = fc.string({ unit: piece, maxLength: 8 });
const atom = fc.stringMatching(/^[a-zA-Z0-9+'é]{1,5}(\.[a-z]{1,3}){0,2}$/);
const escaped = (text: string) => text.replace(/[\\"()]/g, '\\$&');

t.test('the address parser', async (t) => {
  await check(
    t,
    'finds the mailbox in every way of writing it',
    fc.property(atom, atom, fc.string().map(escaped), (local, domain, name) => {
      const bare = `${local}@${domain}`;
      const forms = [
        bare,
        ` "${local}"@ ${domain}\t`,
        `"${name}" <${bare}>`,
        `<${bare}> ((${name}))`,
        `team: ${bare};`,
      ];
      return forms.every((form) => parseMailAddress(form) === bare);
    }),
  );
  await check(
    t,
    'refuses anything else, or finds a mailbox that reads back as itself',
    fc.property(noise, (text) => {
      const mailbox = parseMailAddress(text);
      if (mailbox === undefined) return true;
      const at = mailbox.lastIndexOf('@');
      return parseMailAddress(`"${escaped(mailbox.slice(0, at))}"${mailbox.slice(at)}`) === mailbox;
    }),
    5000,
  );
  await check(
    t,
    'refuses two addresses',
    fc.property(
      atom,
      atom,
      (a, b) => !parseMailAddress(`${a}@x, ${b}@x`) && !parseMailAddress(`g: ${a}@x, ${b}@x;`),
    ),
  );
});

t.test('the shortcut for plain addresses', async (t) => {
  const part = fc.string({ unit: fc.constantFrom(...'aZ09_+-..@\n'), maxLength: 5 });
  await check(
    t,
    'agrees with the full grammar, which a leading blank forces',
    fc.property(
      part,
      part,
      (local, domain) => parseMailAddress(`${local}@${domain}`) === parseMailAddress(` ${local}@${domain}`),
    ),
  );
});
