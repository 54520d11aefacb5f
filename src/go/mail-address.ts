// The addresses that ParseAddress of Go 1.16's net/mail accepts. Later releases of Go accept other ones.
import { isBase64 } from './base64.js';

// Every login checks an address, and nearly all are this simple. One that matches needs no full parse.
const PLAIN_ADDRESS = /^[\w+-]{1,64}(?:\.[\w+-]{1,64}){0,8}@[\w-]{1,64}(?:\.[\w-]{1,64}){0,8}$/;
const BLANKS = /[ \t]*/y;
const ATOM = /[^\0- \x7f()[\];@\\,<>":]*/y;
const NAME_WORD = /[^\0- \x7f<>":]*/y;
const QUOTED_TEXT = /[\t !#-[\]-~\x80-\uffff]*/y;
const ESCAPABLE = /[\t -~\x80-\uffff]/;
// An RFC 2047 encoded word, such as =?utf-8?q?D=C3=A1na?=.
const ENCODED_WORD = /^=\?([^?]+)\?([bBqQ])\?([^?]*)\?=$/;
// The u flag folds letter case as Go does.
const KNOWN_CHARSET = /^(?:utf-8|iso-8859-1|us-ascii)$/iu;
const NOT_QUOTED_PRINTABLE = /[^\t\n\r -~]|=(?![0-9A-Fa-f]{2})/;

/** This is the only error that Go reports in an encoded word. It takes one that does not decode as plain text. */
function hasUnknownCharset(word: string): boolean {
  const [, charset, encoding, text = ''] = ENCODED_WORD.exec(word) ?? [];
  if (charset === undefined || KNOWN_CHARSET.test(charset)) return false;
  return encoding?.toLowerCase() === 'b' ? isBase64(text) : !NOT_QUOTED_PRINTABLE.test(text);
}

const unescaped = (text: string): string => text.replace(/\\(.)/gs, '$1');

/** Each method reads one part of the grammar, and gives undefined or false when it is not there. */
class AddressReader {
  private at = 0;

  constructor(private readonly text: string) {}

  wholeAddress(): string | undefined {
    const mailbox = this.address(() => this.groupMember());
    return this.comments() && this.at === this.text.length ? mailbox : undefined;
  }

  private address(group?: () => string | undefined): string | undefined {
    this.run(BLANKS);
    const start = this.at;
    const bare = this.bareAddress();
    if (bare !== undefined) return this.nameInComment() ? bare : undefined;

    this.at = start;
    if (this.next !== '<' && !this.name()) return undefined;
    this.run(BLANKS);
    if (this.take(':')) return group?.();
    const bracketed = this.take('<') ? this.bareAddress() : undefined;
    return this.take('>') ? bracketed : undefined;
  }

  /** A group stands for an address only when it has exactly one member, which is not a group. */
  private groupMember(): string | undefined {
    this.run(BLANKS);
    if (this.next === ';') return undefined;
    const member = this.address();
    if (!this.comments() || !this.take(';')) return undefined;
    // The result is ignored, because Go accepts an unclosed comment after a group.
    this.comments();
    return member;
  }

  private bareAddress(): string | undefined {
    this.run(BLANKS);
    const local = this.next === '"' ? this.quotedString() : this.dotAtom();
    if (!local || !this.take('@')) return undefined;
    this.run(BLANKS);
    const domain = this.dotAtom();
    return domain && `${local}@${domain}`;
  }

  private dotAtom(): string | undefined {
    const atom = this.run(ATOM);
    return !atom || atom.startsWith('.') || atom.endsWith('.') || atom.includes('..') ? undefined : atom;
  }

  private quotedString(): string | undefined {
    const start = this.at++;
    this.run(QUOTED_TEXT);
    while (this.next === '\\' && ESCAPABLE.test(this.text.charAt(this.at + 1))) {
      this.at += 2;
      this.run(QUOTED_TEXT);
    }
    if (this.take('"')) return unescaped(this.text.slice(start + 1, this.at - 1));
    this.at = start;
    return undefined;
  }

  /** Reads a display name. An invalid word ends it, and is an error only if it is the first word. */
  private name(): boolean {
    let found = false;
    while (this.nameWord()) found = true;
    return found;
  }

  private nameWord(): boolean {
    this.run(BLANKS);
    if (this.next === '"') return this.quotedString() !== undefined;
    const word = this.run(NAME_WORD);
    return word !== '' && !hasUnknownCharset(word);
  }

  /** The first comment after a bare address is its display name, so its words are decoded. */
  private nameInComment(): boolean {
    this.run(BLANKS);
    if (this.next !== '(') return true;
    const start = this.at;
    if (!this.comment()) return false;
    const name = unescaped(this.text.slice(start + 1, this.at - 1));
    for (const [word] of name.matchAll(/[^ \t]+/g)) if (hasUnknownCharset(word)) return false;
    return true;
  }

  private comments(): boolean {
    for (this.run(BLANKS); this.next === '('; this.run(BLANKS)) if (!this.comment()) return false;
    return true;
  }

  private comment(): boolean {
    let depth = 0;
    do {
      const character = this.text[this.at++];
      if (character === '\\' && this.at < this.text.length) this.at++;
      else if (character === '(') depth++;
      else if (character === ')') depth--;
    } while (depth > 0 && this.at < this.text.length);
    return depth === 0;
  }

  private get next(): string {
    return this.text.charAt(this.at);
  }

  private take(character: string): boolean {
    if (this.next !== character) return false;
    this.at++;
    return true;
  }

  private run(characters: RegExp): string {
    const start = (characters.lastIndex = this.at);
    characters.test(this.text);
    this.at = characters.lastIndex;
    return this.text.slice(start, this.at);
  }
}

/** The `local@domain` that the text names, without quotes, name or comments. Undefined if it is malformed. */
export function parseMailAddress(text: string): string | undefined {
  return PLAIN_ADDRESS.test(text) ? text : new AddressReader(text).wholeAddress();
}
