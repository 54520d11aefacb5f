export type TextEncoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** By the BOM, else by where the zero byte of a first ASCII character sits. */
export function detectEncoding([first, second]: Uint8Array): TextEncoding {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

/** A file as editors and PowerShell save it, as clean text: no BOM, and LF line ends. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(detectEncoding(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
}
