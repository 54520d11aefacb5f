/** One message about a webhook, cut out of a text and with its quotes restored. */
export interface Message {
  /** A call that failed, a denial, or KubeFed's controller refusing its stored configuration. */
  readonly kind: 'failed-call' | 'denial' | 'invalid-config';
  /** Empty for `invalid-config`. */
  readonly entry: string;
  /** What follows the entry's name. */
  readonly detail: string;
}

// Every repetition is bounded, or is tried only at the start of its run, so that a scan is linear in the text.
const QUOTE = String.raw`(?:(?<!\\)(?:\\*["“”„‟]|\\+u(?:0022|201[cd]))|&quot;|&#34;)`;
const GAP = String.raw`\s{1,80}`;
const NAME = String.raw`(?:${QUOTE}|['‘’]){0,4}([\w.-]{1,253})(?:${QUOTE}|['‘’]){0,4}`;
const spaced = (pattern: string): string => pattern.replaceAll(' ', GAP);

const HEAD = new RegExp(
  [
    spaced(`[Ff]ailed calling (?:admission )?webhook ${NAME}:`),
    spaced(`admission webhook ${NAME} denied the request:`),
    spaced('[Ii]nvalid KubeFedConfig'),
  ].join('|'),
  'g',
);
const QUOTES = new RegExp(`${QUOTE}{1,4}`, 'g');
// YAML folds a long message into indented lines. But events and pasted logs are indented too.
const NEW_RECORD = String.raw`\n(?![ \t])|\n[ \t]{1,80}(?:Warning |Normal |[IWEF]\d{4} |\d{4}[-/]\d\d|[{[]|[Ee]rror:)`;
const NEXT_IN_LINE = String.raw`\\n| && | \\{1,16}u0026| &amp;&amp; |Error from server|"\}|", ?"`;
// Kubernetes joins errors as [a, b]. A message that quotes another has a colon there.
const NEXT_IN_LIST = ', (?:Internal error occurred: )?$';
const END = new RegExp(`${NEW_RECORD}|${NEXT_IN_LINE}|${NEXT_IN_LIST}`);
const LONGEST_DETAIL = 1500;

function messageOf(head: RegExpExecArray, rest: string): Message {
  const restored = rest.replace(QUOTES, '"').replace(/\s+/g, ' ').trim();
  // An odd quote at the end closes the field that held the message.
  const detail = restored.split('"').length % 2 ? restored : restored.replace(/"$/, '');
  const [, called, denier] = head;
  if (called !== undefined) return { kind: 'failed-call', entry: called, detail };
  if (denier !== undefined) return { kind: 'denial', entry: denier, detail };
  return { kind: 'invalid-config', entry: '', detail };
}

/** The outermost messages in a text: an error that a denial quotes is about something else, and is left out. */
export function* messagesIn(text: string): Generator<Message> {
  const heads = new RegExp(HEAD);
  let insideDenial = false;
  for (let head = heads.exec(text); head;) {
    const start = heads.lastIndex;
    const next = heads.exec(text);
    const window = text.slice(start, Math.min(next?.index ?? text.length, start + LONGEST_DETAIL));
    const end = window.search(END);
    if (!insideDenial)
      yield messageOf(head, end < 0 ? window : window.slice(0, end).replace(/\\{1,16}$/, ''));
    const runsOn = end < 0 && window.length < LONGEST_DETAIL && !window.includes('\n');
    insideDenial = runsOn && (insideDenial || head[2] !== undefined);
    head = next;
  }
}
