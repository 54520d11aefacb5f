import { mkdtempSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { KeyPair } from '../../src/pki/x509.js';
import { tempDir, type Scope } from './cleanup.js';
import type { Process } from './process.js';
import { until } from './wait.js';

/** A TLS Secret as the kubelet mounts it: each file is a link through `..data`, which `swap` replaces. */
export function mountSecret(scope: Scope, keyPair: KeyPair) {
  const dir = tempDir(scope);
  const swap = ({ cert, key }: KeyPair) => {
    const version = mkdtempSync(join(dir, '..version'));
    writeFileSync(join(version, 'tls.crt'), cert);
    writeFileSync(join(version, 'tls.key'), key);
    symlinkSync(basename(version), join(dir, '..data_tmp'));
    renameSync(join(dir, '..data_tmp'), join(dir, '..data'));
  };
  swap(keyPair);
  for (const file of ['tls.crt', 'tls.key']) symlinkSync(join('..data', file), join(dir, file));
  return { dir, swap };
}

export const ON_LOOPBACK = ['--secure-port=0', '--bind-address=127.0.0.1'];

/** Waits for a server's `listening` log line. */
export async function listening(server: Process) {
  const line = () => server.logs().find(({ msg }) => msg === 'listening');
  await until('the server to listen', () => line() || server.code !== undefined);
  if (!line()) throw new Error(`the server exited with ${server.code}: ${server.stderr}`);
  const { port, metricsPort } = line();
  return {
    port: port as number,
    url: `https://127.0.0.1:${port}`,
    metricsUrl: `http://127.0.0.1:${metricsPort}/metrics`,
  };
}
