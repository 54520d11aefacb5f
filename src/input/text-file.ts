export type TextEncoding = 'utf-8' | 'utf-16le' | 'utf-16be';

const SLICE_LENGTH = 16 * 1024;

/** By the BOM, else by where the zero byte of a first ASCII character sits. */
function detectEncoding([first, second]: Uint8Array): TextEncoding {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

/** In slices, since `replace` holds dozens of bytes for each match until its result is read. */
function withLineFeeds(text: string): string {
  if (!text.includes('\r')) return text;
  const slices: string[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + SLICE_LENGTH;
    if (text[end] === '\n') end++;
    slices.push(text.slice(start, end).split(/\r\n?/).join('\n'));
  }
  return slices.join('');
}

/** A file as editors and PowerShell save it, as clean text: no BOM, and LF line ends. */
export function decodeText(bytes: Uint8Array): string {
  return withLineFeeds(new TextDecoder(detectEncoding(bytes)).decode(bytes));
}
