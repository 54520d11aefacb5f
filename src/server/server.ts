import { webhookRoutes, type RouteObservers } from '../commands/serve/routes.js';
import { fixedCertificate } from '../pki/certificate-source.js';
import type { KeyPair } from '../pki/key-pair.js';
import type * as old from './routes.js';
import { serve, type RunningServer, type ServeOptions } from './serve.js';

type Options = RouteObservers & Pick<ServeOptions, 'onRefusal'> & { routes: ReturnType<typeof old.webhookRoutes>; keyPair: KeyPair };

export function createServer(options: Options) {
  let server: RunningServer;
  const routes = webhookRoutes(options.routes.families, options.routes.cluster, options);
  const certificates = fixedCertificate(options.keyPair);
  return {
    listen: (port: number, host?: string) => (server = serve({ ...options, routes, certificates, port, host })).listening,
    close: () => server.close(),
  };
}
