import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import type { Scope } from './cleanup.js';

/**
 * Passes each connection to the next of its backends, as kube-proxy does. It can also play the faults of a
 * network: `delayMs` holds the replies back, and `blackhole` silences the open connections.
 */
export async function startTcpProxy(scope: Scope, backends: number[], { host = '127.0.0.1', port = 0 } = {}) {
  const links = new Set<{ sockets: Socket[]; dead: boolean }>();
  let turn = 0;

  const server = createServer({ noDelay: true }, (client) => {
    if (!proxy.backends.length) return void client.resetAndDestroy();
    const backend = connect({
      port: proxy.backends[turn++ % proxy.backends.length],
      host: '127.0.0.1',
      noDelay: true,
    });
    const link = { sockets: [client, backend], dead: false };
    links.add(link);
    let replies = Promise.resolve();
    const inOrder = (action: () => void) => {
      const due = proxy.delayMs && new Promise((resolve) => setTimeout(resolve, proxy.delayMs).unref());
      replies = replies.then(() => due).then(() => void (link.dead || action()));
    };
    client.on('data', (data) => link.dead || backend.write(data));
    backend.on('data', (data) => inOrder(() => client.write(data)));
    backend.on('close', () => inOrder(() => client.end()));
    client.on('close', () => {
      backend.destroy();
      links.delete(link);
    });
    for (const socket of link.sockets) socket.on('error', () => undefined);
  });
  await once(server.listen(port, host), 'listening');

  const proxy = {
    port: (server.address() as AddressInfo).port,
    backends,
    delayMs: 0,
    blackhole: () => links.forEach((link) => (link.dead = true)),
    cut: () => links.forEach((link) => link.sockets.forEach((socket) => socket.destroy())),
  };
  scope.teardown(() => {
    server.close();
    proxy.cut();
  });
  return proxy;
}
