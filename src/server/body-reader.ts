import type { IncomingMessage } from 'node:http';
import { expectGarbage } from './garbage.js';
import { MAX_ARRIVING_BYTES, MAX_BODY_BYTES, SMALL_BODY_BYTES } from './limits.js';
import { REFUSALS, type Refusal } from './refusals.js';

// What a Buffer costs beyond its bytes. Without it, a body sent a byte at a time would be nearly free.
const CHUNK_OVERHEAD_BYTES = 512;

type OnBody = (body: Buffer | Refusal) => void;

interface Upload {
  readonly startedAt: number;
  readonly onBody: OnBody;
  chunks: Buffer[];
  length: number;
}

const costOf = (upload: Upload): number => upload.length + upload.chunks.length * CHUNK_OVERHEAD_BYTES;

/**
 * Reads bodies within one budget. Only bytes that have arrived count. When the budget runs out, the body that
 * has held the most for the longest is refused, so that neither slow nor large senders keep a small review out.
 */
export class BodyReader {
  private readonly uploads = new Set<Upload>();
  private held = 0;

  /** Calls back once, or never if the caller goes away. */
  read(request: IncomingMessage, onBody: OnBody): void {
    const promised = Number(request.headers['content-length']);
    if (promised > MAX_BODY_BYTES) return onBody(REFUSALS.tooLarge);
    if (!(promised > 0)) return this.collect(request, onBody);
    // Most bodies come in one piece, and are never held.
    request.once('data', (chunk: Buffer) => {
      if (chunk.length === promised) request.on('end', () => onBody(chunk));
      else this.collect(request, onBody, chunk);
    });
  }

  private collect(request: IncomingMessage, onBody: OnBody, first?: Buffer): void {
    const upload: Upload = { startedAt: performance.now(), onBody, chunks: [], length: 0 };
    this.uploads.add(upload);
    request.on('data', (chunk: Buffer) => this.append(upload, chunk));
    request.on('end', () => this.finish(upload));
    request.on('close', () => this.release(upload));
    if (first) this.append(upload, first);
  }

  private append(upload: Upload, chunk: Buffer): void {
    if (!this.uploads.has(upload)) return;
    if (upload.length + chunk.length > MAX_BODY_BYTES) return this.refuse(upload, REFUSALS.tooLarge);
    upload.chunks.push(chunk);
    upload.length += chunk.length;
    this.held += chunk.length + CHUNK_OVERHEAD_BYTES;
    while (this.held > MAX_ARRIVING_BYTES) this.refuse(this.greediest(), REFUSALS.tooManyBytes);
  }

  private greediest(): Upload {
    const now = performance.now();
    const greed = (upload: Upload): number => costOf(upload) * (now - upload.startedAt);
    return [...this.uploads].reduce((worst, upload) => (greed(upload) > greed(worst) ? upload : worst));
  }

  private finish(upload: Upload): void {
    const { chunks } = upload;
    if (this.release(upload)) upload.onBody(Buffer.concat(chunks));
  }

  private refuse(upload: Upload, refusal: Refusal): void {
    this.release(upload);
    upload.onBody(refusal);
  }

  private release(upload: Upload): boolean {
    if (!this.uploads.delete(upload)) return false;
    this.held -= costOf(upload);
    upload.chunks = [];
    if (upload.length > SMALL_BODY_BYTES) expectGarbage(upload.length);
    return true;
  }
}
