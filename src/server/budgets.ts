// Callers are not authenticated, so the memory that they can hold is bounded at each stage of a call.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { parsedSize } from '../k8s/json-body.js';
import {
  MAX_ARRIVING_BYTES,
  MAX_BODY_BYTES,
  MAX_UNSENT_BYTES,
  MAX_WAITING_BYTES,
  MIB,
  SMALL_BODY_BYTES,
  WAITING_RESERVE_BYTES,
} from './limits.js';
import { RefusalError, REFUSALS, type Refusal } from './refusals.js';

// What a Buffer costs beyond its bytes. Without it, a body sent a byte at a time would be nearly free.
const CHUNK_OVERHEAD_BYTES = 512;
// What a request, its reply and a handler's promises cost, however small the body.
const CALL_OVERHEAD_BYTES = 8192;
// A large patch has been JSON, bytes and base64 on its way into the reply.
const COPIES_OF_A_REPLY = 4;

type OnBody = (body: Buffer | Refusal) => void;

interface Upload {
  readonly startedAt: number;
  readonly onBody: OnBody;
  chunks: Buffer[];
  length: number;
}

const costOf = (upload: Upload): number => upload.length + upload.chunks.length * CHUNK_OVERHEAD_BYTES;

/**
 * Reads bodies, counting only the bytes that have arrived. When the budget runs out, it refuses the body that
 * has held the most for the longest, so that neither slow nor large senders keep a small call out.
 */
export class ArrivingBodies {
  private readonly uploads = new Set<Upload>();
  private held = 0;

  /** Calls back once, or never if the caller goes away. */
  read(request: IncomingMessage, onBody: OnBody): void {
    const promised = Number(request.headers['content-length']);
    if (promised > MAX_BODY_BYTES) return onBody(REFUSALS.tooLarge);
    if (!(promised > 0)) return this.collect(request, onBody);
    // Most bodies arrive in one piece, and need no accounting.
    request.once('data', (chunk: Buffer) => {
      if (chunk.length === promised) request.once('end', () => onBody(chunk));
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

/** Bounds the parsed bodies of the calls that wait for the cluster. */
export class WaitingCalls {
  private held = 0;

  /** Runs `answer` if there is room for the body, and holds that room until its promise settles. */
  run<T>(body: Buffer, answer: () => T | Promise<T>): T | Promise<T> {
    const largeSize = body.length > SMALL_BODY_BYTES ? parsedSize(body) : undefined;
    const hasRoom = largeSize
      ? this.held === 0 || this.held + largeSize <= MAX_WAITING_BYTES
      : this.held < MAX_WAITING_BYTES + WAITING_RESERVE_BYTES;
    if (!hasRoom) throw new RefusalError(REFUSALS.tooManyBytes);
    if (largeSize) expectGarbage(largeSize);
    const result = answer();
    if (!(result instanceof Promise)) return result;
    const size = CALL_OVERHEAD_BYTES + (largeSize ?? parsedSize(body));
    this.held += size;
    return result.finally(() => (this.held -= size));
  }
}

/** Bounds the large replies that callers have yet to read, by closing the connections of the oldest. */
export class UnsentReplies {
  private readonly lengths = new Map<ServerResponse, number>();

  add(response: ServerResponse, length: number): void {
    if (length <= SMALL_BODY_BYTES || response.closed) return;
    let total = [...this.lengths.values()].reduce((sum, bytes) => sum + bytes, length);
    for (const [stalled, bytes] of this.lengths) {
      if (total <= MAX_UNSENT_BYTES) break;
      total -= bytes;
      this.lengths.delete(stalled);
      stalled.req.socket.destroy();
    }
    expectGarbage(length * COPIES_OF_A_REPLY);
    this.lengths.set(response, length);
    response.once('close', () => this.lengths.delete(response));
  }
}

const COLLECT_EVERY_BYTES = 16 * MIB;
// Above this resident size, the largest review might not fit into KubeFed's limit.
const CROWDED_BYTES = 160 * MIB;
// This kind of collection is several times slower, but only it makes Node 24 return pages to the system.
const THOROUGHLY = { type: 'major', execution: 'sync', flavor: 'last-resort' };

type Collector = (options?: typeof THOROUGHLY) => void;

let collect: Collector | undefined;
let uncollected = 0;

function exposeCollector(): Collector {
  setFlagsFromString('--expose-gc');
  const collector = runInNewContext('gc') as Collector;
  setFlagsFromString('--no-expose-gc');
  return collector;
}

/**
 * Counts bytes of large bodies that will soon be garbage, and forces a collection now and then. V8 is too slow
 * to free them: left to itself, it lets hostile callers fill a cgroup of 256 MiB. Ordinary reviews never get here.
 */
export function expectGarbage(bytes: number): void {
  uncollected += bytes;
  if (uncollected < COLLECT_EVERY_BYTES) return;
  uncollected = 0;
  collect ??= exposeCollector();
  collect();
  if (process.memoryUsage.rss() > CROWDED_BYTES) collect(THOROUGHLY);
}
