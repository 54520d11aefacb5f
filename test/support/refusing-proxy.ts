import { once } from 'node:events';
import { createServer } from 'node:http';

/** Forwards nothing, as a proxy that cannot resolve the cluster's names. */
export async function startRefusingProxy(scope) {
  const asked: string[] = [];
  const server = createServer().on('connect', (request, socket) => {
    asked.push(request.url!);
    socket.on('error', () => undefined).end('HTTP/1.1 503 Service Unavailable\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.teardown(() => server.close());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, asked };
}
