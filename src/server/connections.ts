import { once } from 'node:events';
import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Server } from 'node:https';
import { Server as TcpServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { MAX_CONNECTIONS, type Timeouts } from './limits.js';
import { REFUSALS, replyFor, type Refusal } from './refusals.js';

const PARSER_REFUSALS: Partial<Record<string, Refusal>> = {
  ERR_HTTP_REQUEST_TIMEOUT: REFUSALS.tooSlow,
  HPE_HEADER_OVERFLOW: REFUSALS.headersTooLarge,
};

interface Connection {
  readonly endpoints: string;
  readonly tcp: Socket;
  /** The socket that carries HTTP. It is absent until the TLS handshake is done. */
  http?: Socket;
  /** The response to the latest request. */
  response?: ServerResponse;
  activeAt: number;
}

// Node has no public way from a TLS socket to the TCP socket under it.
const endpointsOf = (socket: Socket): string =>
  `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;
// A TLS record starts with a byte below 0x20, and an HTTP method with a capital letter.
const looksLikeHttp = ([first = 0]: Buffer): boolean => first >= 0x41 && first <= 0x5a;

const isAnswering = ({ response }: Connection): boolean => response?.writableFinished === false;
const isInHandler = ({ response }: Connection): boolean =>
  response?.req.complete === true && !response.headersSent;

/** Formats a refusal for a connection that has no request to reply to. */
function rawResponseFor(refusal: Refusal): string {
  const { code, headers, body } = replyFor(refusal);
  const fields = { ...headers, 'content-length': Buffer.byteLength(body), connection: 'close' };
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
  return `HTTP/1.1 ${code} ${STATUS_CODES[code]}\r\n${lines.join('')}\r\n${body}`;
}

/** Bounds the number of a server's connections, and tells each caller why its connection ends. */
export class Connections {
  private readonly open = new Map<string, Connection>();
  private readonly bySocket = new WeakMap<Duplex, Connection>();
  private readonly sweep: NodeJS.Timeout;

  constructor(
    private readonly server: Server,
    private readonly timeouts: Timeouts,
    private readonly onRefusal: (refusal: Refusal) => void,
  ) {
    // The handshake starts only after a look at the first byte, since Node would drop plain HTTP unanswered.
    const [startTls] = server.listeners('connection') as [(tcp: Socket) => void];
    server.off('connection', startTls);
    server.on('connection', (tcp: Socket) => this.accept(tcp, () => startTls.call(server, tcp)));
    server.prependListener('secureConnection', (socket) => this.onSecure(socket));
    server.prependListener('request', (request, response) => this.onRequest(request, response));
    server.on('clientError', (error, socket) => this.onClientError(error, socket));
    server.on('connect', (_request, socket) => {
      socket.on('error', () => undefined).resume();
      this.dismiss(this.bySocket.get(socket), REFUSALS.tunnel);
    });
    this.sweep = setInterval(() => this.closeStalled(), timeouts.requestMs).unref();
  }

  /** Closes the port, and resolves once the calls in flight have been answered or have run out of time. */
  async drain(): Promise<void> {
    const dismissWhere = (isDue: (connection: Connection) => boolean): void => {
      for (const each of this.open.values()) if (isDue(each)) this.dismiss(each, REFUSALS.shuttingDown);
    };
    const idle = setInterval(() => dismissWhere((each) => !isAnswering(each)), this.timeouts.lingerMs);
    const deadline = setTimeout(() => dismissWhere(() => true), this.timeouts.drainMs);
    // The HTTPS server's own close() would cut the idle connections without a 503.
    await once(TcpServer.prototype.close.call(this.server), 'close');
    for (const timer of [idle, deadline, this.sweep]) clearTimeout(timer);
  }

  private accept(tcp: Socket, startTls: () => void): void {
    const connection: Connection = { endpoints: endpointsOf(tcp), tcp, activeAt: performance.now() };
    this.open.set(connection.endpoints, connection);
    tcp.on('close', () => this.forget(connection));
    tcp.on('error', () => undefined);
    tcp.setTimeout(this.timeouts.handshakeMs, () => tcp.destroy());
    tcp.once('readable', () => {
      const bytes = tcp.read() as Buffer | null;
      if (!bytes) return void tcp.destroy();
      if (looksLikeHttp(bytes)) {
        connection.http = tcp.resume();
        return this.dismiss(connection, REFUSALS.plainHttp);
      }
      tcp.setTimeout(0).unshift(bytes);
      startTls();
    });
    if (this.open.size > MAX_CONNECTIONS) this.makeRoom();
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
    const connection = this.bySocket.get(socket);
    if (!refusal || !connection?.http) socket.destroy();
    // Go may dial a connection, find that it does not need it yet, and keep it as long as any idle one.
    else if (connection.http.bytesRead === 0) connection.http.setTimeout(this.timeouts.idleMs);
    else this.dismiss(connection, refusal);
  }

  /** Closes callers that never read their replies. A timeout on each socket would be reset at every call. */
  private closeStalled(): void {
    const stalledSince = performance.now() - this.timeouts.requestMs - this.timeouts.idleMs;
    for (const { tcp, http, activeAt } of this.open.values()) {
      if (activeAt < stalledSince) (http ?? tcp).destroy();
    }
  }

  /** Closes the quietest connection. If the newest went instead, idle ones could lock the API server out. */
  private makeRoom(): void {
    const quietest = [...this.open.values()]
      .filter((connection) => !isInHandler(connection))
      .reduce((a, b) => (b.activeAt < a.activeAt ? b : a));
    this.dismiss(quietest, REFUSALS.tooManyConnections);
  }

  /**
   * Even an idle connection gets the refusal. A request may be on its way, and the API server retries it
   * after a Retry-After, but not after a bare close.
   */
  private dismiss(connection: Connection | undefined, refusal: Refusal): void {
    if (!connection || !this.forget(connection)) return;
    const { tcp, http, response } = connection;
    if (!http?.writable) return void (http ?? tcp).destroy();
    setTimeout(() => http.destroy(), this.timeouts.lingerMs).unref();
    if (isAnswering(connection) && response?.headersSent) return void http.end();
    this.onRefusal(refusal);
    http.end(rawResponseFor(refusal));
  }

  private forget(connection: Connection): boolean {
    return this.open.get(connection.endpoints) === connection && this.open.delete(connection.endpoints);
  }
}
