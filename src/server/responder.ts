import { STATUS_CODES, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { replyFor, type HttpReply, type Refusal } from './refusals.js';

/** Writes every reply of one server. */
export class Responder {
  /** From now on each reply ends its connection, so that callers move to another replica. */
  closing = false;

  constructor(private readonly onRefusal: (refusal: Refusal) => void) {}

  send(response: ServerResponse, { code, headers, body }: HttpReply): void {
    if (this.closing) response.shouldKeepAlive = false;
    response.writeHead(code, { ...headers, 'content-length': Buffer.byteLength(body) });
    if (response.req.complete) return void response.end(body);
    // The caller has the whole reply at once. But closing on unread bytes resets the connection, which can
    // take the reply with it, so the exchange stays open until the rest of the request has been thrown away.
    response.write(body);
    response.req.once('end', () => response.end()).resume();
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
}
