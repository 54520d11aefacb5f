import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { CannotRunError, messageOf } from '../output/errors.js';

interface Binding {
  readonly port: number;
  /** Without a host, it binds every IPv6 and IPv4 address, or only IPv4 where IPv6 is off. */
  readonly host: string | undefined;
  /** The flags that an error tells the user to change. */
  readonly flags: { readonly port: string; readonly host: string };
}

function explain(error: NodeJS.ErrnoException, { flags }: Binding): string {
  const { code = '' } = error;
  if (code === 'EADDRINUSE')
    return `the port is already in use. Stop what holds it, or choose another with ${flags.port}.`;
  if (code === 'EACCES')
    return `permission denied. A port below 1024 needs CAP_NET_BIND_SERVICE: choose another with ${flags.port}.`;
  const isBadAddress = ['EADDRNOTAVAIL', 'EAFNOSUPPORT', 'ENOTFOUND', 'EAI_AGAIN'].includes(code);
  return isBadAddress
    ? `this machine has no such address. Choose another with ${flags.host}.`
    : messageOf(error);
}

/** Resolves to the port. */
export async function listen(server: Server, binding: Binding): Promise<number> {
  const { port, host } = binding;
  try {
    await once(server.listen({ port, host }), 'listening');
  } catch (error) {
    const where = host === undefined ? `port ${port}` : `${host} port ${port}`;
    throw new CannotRunError(`cannot listen on ${where}: ${explain(error as Error, binding)}`, {
      cause: error,
    });
  }
  return (server.address() as AddressInfo).port;
}
