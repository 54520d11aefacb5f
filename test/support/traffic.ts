import { connect, type ConnectionOptions } from 'node:tls';
import { KUBEFED_CONFIG } from '../../src/webhooks/kubefed/resources.js';
import { USER } from '../../src/webhooks/users/directory.js';
import type { Cluster } from './cluster.js';
import { configurationOf, user } from './replicas.js';
import { sleep } from './wait.js';

/** A new, verified TLS connection. Gives the serial number of the certificate that was served. */
export function handshake(options: ConnectionOptions) {
  return new Promise<string>((resolve, reject) => {
    const socket = connect(options, () => {
      resolve(socket.getPeerCertificate().serialNumber);
      socket.end();
    });
    socket.on('error', reject);
  });
}

/**
 * Steady writes through both configurations, and fresh handshakes checked against the live caBundle, since
 * the API server's open connections never see a new certificate.
 */
export function startTraffic(cluster: Cluster, ports: () => number[], pauseMs = 40) {
  const { client } = cluster;
  const seen = { writes: 0, handshakes: 0, serials: new Set<string>(), failures: [] as string[] };
  let running = true;

  const write = async () => {
    const name = `steady-${process.pid}-${performance.now().toFixed(3)}`;
    const stored = await client.create(USER, user(name, `${name}@example.com`));
    await client.delete(USER, { metadata: { name: stored.metadata.name } });
    const config = { metadata: { name, namespace: 'default' }, spec: { scope: 'Cluster' } };
    await client.create(KUBEFED_CONFIG, config, { query: { dryRun: 'All' } });
    seen.writes += 2;
  };

  const bundles = async () => {
    const both = [await configurationOf(cluster), await configurationOf(cluster, 'mutating')];
    return [
      ...new Set(
        both.flatMap(({ webhooks }) => webhooks.map(({ clientConfig }) => atob(clientConfig.caBundle))),
      ),
    ];
  };

  const verify = async () => {
    for (const port of ports()) {
      const before = await bundles();
      try {
        for (const ca of before) {
          seen.serials.add(
            await handshake({ host: '127.0.0.1', port, ca, servername: 'ks-admission.ks-admission.svc' }),
          );
          seen.handshakes++;
        }
      } catch (error) {
        // It counts unless the replica has left the Service, or the bundle that we read is no longer the live one.
        if (ports().includes(port) && String(await bundles()) === String(before)) throw error;
      }
    }
  };

  const loops = [write, verify].map(async (action) => {
    while (running) {
      await action().catch((error) => seen.failures.push(error.message));
      await sleep(pauseMs);
    }
  });

  return {
    seen,
    async stop() {
      running = false;
      await Promise.all(loops);
      return seen;
    },
  };
}
