import { EventEmitter } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { listen } from '../../src/server/listen.js';

const flags = { port: '--port', host: '--host' };

t.test('a port in use', async (t) => {
  const holder = createServer();
  t.teardown(() => holder.close());
  const port = await listen(holder, { port: 0, host: '127.0.0.1', flags });
  await t.rejects(listen(createServer(), { port, host: '127.0.0.1', flags }), {
    name: 'CannotRunError',
    message: `cannot listen on 127.0.0.1 port ${port}: the port is already in use. Stop what holds it, or choose another with --port.`,
  });
});

t.test('faults that depend on the machine', async (t) => {
  const failing = (code: string): any => {
    const server = new EventEmitter();
    setImmediate(() => server.emit('error', Object.assign(new Error(`listen ${code}`), { code })));
    return { listen: () => server };
  };
  const binding = { port: 443, host: undefined, flags };
  await t.rejects(listen(failing('EACCES'), binding), /on port 443: permission denied.*--port/);
  await t.rejects(listen(failing('EADDRNOTAVAIL'), binding), /no such address.*--host/);
  await t.rejects(listen(failing('EMFILE'), binding), /: listen EMFILE$/);
});
