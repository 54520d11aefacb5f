import { CannotRunError } from '../formats/errors.js';
import type { Target } from './target.js';

function adviceFor(code = ''): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'Give one of its names with --server-name.';
  if (/EXPIRED|NOT_YET_VALID/.test(code)) return 'Check the clock, and renew the certificate.';
  if (/CERT|SIGNATURE/.test(code)) return "Give the CA that signed the server's certificate with --ca-file.";
  return 'Check --url, and that the server is running.';
}

/** A server that cannot be reached is one error, and not some hundred failed cases. Any HTTP answer will do. */
export async function requireReachable(target: Target): Promise<void> {
  const reply = await target.send({ method: 'GET', path: '/readyz' });
  if (!('fault' in reply)) return;
  throw new CannotRunError(
    `cannot reach ${target.options.url.origin}: ${reply.cause}\n${adviceFor(reply.code)}`,
  );
}
