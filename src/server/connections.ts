import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { expectGarbage } from './garbage.js';
import { MAX_CONNECTIONS, type Timeouts } from './limits.js';
import { REFUSALS, type Refusal } from './refusals.js';
import type { Responder } from './responder.js';

// Mostly OpenSSL's buffers, which V8 does not see.
const CONNECTION_BYTES = 64 * 1024;

const PARSER_REFUSALS: Partial<Record<string, Refusal>> = {
  ERR_HTTP_REQUEST_TIMEOUT: REFUSALS.tooSlow,
  HPE_HEADER_OVERFLOW: REFUSALS.headersTooLarge,
};

interface Connection {
  readonly endpoints: string;
  readonly tcp: Socket;
  /** Where HTTP is spoken: absent until the handshake is done. */
  http?: Socket;
  /** To its latest request. */
  response?: ServerResponse;
  activeAt: number;
}

// Node has no public way from a TLS socket to the TCP socket under it.
const endpointsOf = (socket: Socket): string =>
  `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;
// A TLS record starts with a byte below 0x20, and an HTTP method with a capital letter.
const looksLikeHttp = ([first = 0]: Buffer): boolean => first >= 0x41 && first <= 0x5a;

const isAnswering = ({ response }: Connection): boolean => response?.writableFinished === false;
const isJudging = ({ response }: Connection): boolean =>
  response?.req.complete === true && !response.headersSent;

/** Brings TCP connections to the HTTPS server, bounds their number, and ends each with an answer if it can. */
export class Connections {
  private readonly open = new Map<string, Connection>();
  private readonly bySocket = new WeakMap<Duplex, Connection>();

  constructor(
    private readonly server: Server,
    private readonly responder: Responder,
    private readonly timeouts: Timeouts,
  ) {
    server.prependListener('secureConnection', (socket) => this.onSecure(socket));
    server.prependListener('request', (request, response) => this.onRequest(request, response));
    server.on('clientError', (error, socket) => this.onClientError(error, socket));
    server.on('connect', (_request, socket) => {
      socket.on('error', () => undefined).resume();
      this.dismissSocket(socket, REFUSALS.tunnel);
    });
  }

  accept(tcp: Socket): void {
    const connection = { endpoints: endpointsOf(tcp), tcp, activeAt: performance.now() };
    this.open.set(connection.endpoints, connection);
    tcp.on('close', () => {
      this.forget(connection);
      expectGarbage(CONNECTION_BYTES);
    });
    tcp.on('error', () => undefined);
    tcp.setTimeout(this.timeouts.handshakeMs, () => tcp.destroy());
    tcp.once('readable', () => this.onFirstBytes(connection));
    if (this.open.size > MAX_CONNECTIONS) this.makeRoom();
  }

  /** For callers that never read their replies. A timeout on each socket would be reset at every review. */
  closeStalled(): void {
    const stalledSince = performance.now() - this.timeouts.requestMs - this.timeouts.idleMs;
    for (const { tcp, http, activeAt } of this.open.values()) {
      if (activeAt < stalledSince) (http ?? tcp).destroy();
    }
  }

  /** Ends the connections that have no request in flight. */
  dismissIdle(): void {
    for (const connection of this.open.values()) {
      if (!isAnswering(connection)) this.dismiss(connection, REFUSALS.shuttingDown);
    }
  }

  dismissAll(): void {
    for (const connection of this.open.values()) this.dismiss(connection, REFUSALS.shuttingDown);
  }

  private onFirstBytes(connection: Connection): void {
    const { tcp } = connection;
    const bytes = tcp.read() as Buffer | null;
    if (!bytes) return void tcp.destroy();
    if (looksLikeHttp(bytes)) {
      connection.http = tcp.resume();
      return this.dismiss(connection, REFUSALS.plainHttp);
    }
    tcp.setTimeout(0).unshift(bytes);
    this.server.emit('connection', tcp);
  }

  private onSecure(socket: Socket): void {
    const connection = this.open.get(endpointsOf(socket));
    if (!connection) return void socket.destroy();
    connection.http = socket;
    this.bySocket.set(socket, connection);
  }

  private onRequest(request: IncomingMessage, response: ServerResponse): void {
    const connection = this.bySocket.get(request.socket);
    if (!connection) return;
    connection.response = response;
    connection.activeAt = performance.now();
  }

  private onClientError(error: NodeJS.ErrnoException, socket: Duplex): void {
    const code = error.code ?? '';
    const refusal = PARSER_REFUSALS[code] ?? (code.startsWith('HPE_') ? REFUSALS.malformed : undefined);
    const http = this.bySocket.get(socket)?.http;
    if (!refusal || !http) socket.destroy();
    // Go may dial a connection, find that it has no need of it yet, and keep it for as long as any idle one.
    else if (http.bytesRead === 0) http.setTimeout(this.timeouts.idleMs);
    else this.dismissSocket(socket, refusal);
  }

  /** The quietest connection goes, not the newest: otherwise idle ones could lock the API server out. */
  private makeRoom(): void {
    const quietest = [...this.open.values()]
      .filter((connection) => !isJudging(connection))
      .reduce((a, b) => (b.activeAt < a.activeAt ? b : a));
    this.dismiss(quietest, REFUSALS.tooManyConnections);
  }

  private dismissSocket(socket: Duplex, refusal: Refusal): void {
    const connection = this.bySocket.get(socket);
    if (connection) this.dismiss(connection, refusal);
  }

  /**
   * Even an idle connection gets the refusal. A request may be on its way, and the API server retries it
   * after a Retry-After, but not after a bare close.
   */
  private dismiss(connection: Connection, refusal: Refusal): void {
    if (!this.forget(connection)) return;
    const { tcp, http, response } = connection;
    if (!http?.writable) return void (http ?? tcp).destroy();
    if (isAnswering(connection) && response?.headersSent) http.end();
    else this.responder.refuseConnection(http, refusal);
    setTimeout(() => http.destroy(), this.timeouts.lingerMs).unref();
  }

  private forget(connection: Connection): boolean {
    return this.open.get(connection.endpoints) === connection && this.open.delete(connection.endpoints);
  }
}
