import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import { listen } from './listen.js';

const FLAGS = { port: '--metrics-addr', host: '--metrics-addr' };
const MAX_CONNECTIONS = 100;
const IDLE_MS = 10_000;

export async function serveMetrics(registry: Registry, port: number, host?: string): Promise<Server> {
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') {
      response.writeHead(404).end('metrics are at /metrics\n');
      return;
    }
    registry.metrics().then(
      (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = IDLE_MS;
  await listen(server, { port, host, flags: FLAGS });
  return server;
}
