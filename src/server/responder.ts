import { STATUS_CODES, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { expectGarbage } from './garbage.js';
import { MAX_UNSENT_BYTES, SMALL_BODY_BYTES } from './limits.js';
import { replyFor, type HttpReply, type Refusal } from './refusals.js';

// A large patch has been JSON, bytes and base64 on its way into the reply.
const COPIES_OF_A_REPLY = 3;

/** Writes every reply of one server. */
export class Responder {
  /** From now on each reply ends its connection, so that callers move to another replica. */
  closing = false;
  /** The large replies that callers have yet to read, oldest first. */
  private readonly unsent = new Map<ServerResponse, number>();

  constructor(private readonly onRefusal: (refusal: Refusal) => void) {}

  send(response: ServerResponse, { code, headers, body }: HttpReply): void {
    if (this.closing) response.shouldKeepAlive = false;
    const length = Buffer.byteLength(body);
    if (length > SMALL_BODY_BYTES) this.makeRoomFor(response, length);
    response.writeHead(code, { ...headers, 'content-length': length });
    if (response.req.complete) return void response.end(body);
    // The caller has the whole reply at once. But closing on unread bytes resets the connection, which can
    // take the reply with it, so the exchange stays open until the rest of the request has been thrown away.
    response.write(body);
    response.req.on('data', (chunk: Buffer) => expectGarbage(chunk.length)).once('end', () => response.end());
  }

  refuse(response: ServerResponse, refusal: Refusal): void {
    this.onRefusal(refusal);
    this.send(response, replyFor(refusal));
  }

  /** For a connection with no request to reply to. It is the last thing written there. */
  refuseConnection(socket: Duplex, refusal: Refusal): void {
    this.onRefusal(refusal);
    const { code, headers, body } = replyFor(refusal);
    const fields = { ...headers, 'content-length': Buffer.byteLength(body), connection: 'close' };
    const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.end(`HTTP/1.1 ${code} ${STATUS_CODES[code]}\r\n${lines.join('')}\r\n${body}`);
  }

  private makeRoomFor(response: ServerResponse, length: number): void {
    let total = [...this.unsent.values()].reduce((sum, bytes) => sum + bytes, length);
    for (const [stalled, bytes] of this.unsent) {
      if (total <= MAX_UNSENT_BYTES) break;
      total -= bytes;
      this.unsent.delete(stalled);
      stalled.req.socket.destroy();
    }
    expectGarbage(length * COPIES_OF_A_REPLY);
    this.unsent.set(response, length);
    response.once('close', () => this.unsent.delete(response));
  }
}
