const LINE_BREAKS = /[\r\n]/g;
const PADDED = /^[A-Za-z0-9+/]*={0,2}$/;

/** Whether Go's `base64.StdEncoding` decodes it. Go requires padding and ignores line breaks; Node checks nothing. */
export function isBase64(text: string): boolean {
  const joined = text.replace(LINE_BREAKS, '');
  return joined.length % 4 === 0 && PADDED.test(joined);
}
