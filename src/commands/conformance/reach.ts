import { CannotRunError } from '../../output/errors.js';
import { webhookAt } from '../../webhooks/index.js';
import type { Target, TargetOptions } from './target.js';

function adviceFor({ ca }: TargetOptions, code = ''): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'Give one of its names with --server-name.';
  if (/EXPIRED|NOT_YET_VALID/.test(code)) return 'Check the clock, and renew the certificate.';
  if (/CERT|SIGNATURE/.test(code)) {
    return ca === undefined
      ? "Give the CA that signed the server's certificate with --ca-file."
      : "No CA in --ca-file signed the server's certificate. Give the one that did.";
  }
  if (code === 'EPROTO') return 'If the server speaks plain HTTP, begin --url with http://.';
  return 'Check --url, and that the server is running.';
}

/** A slip in --url, or a server out of reach, is one error, and not some hundred failed cases. */
export async function requireReachable(target: Target): Promise<void> {
  const { origin, pathname, protocol } = target.options.url;
  if (webhookAt(pathname)) {
    throw new CannotRunError(
      `--url ends in a webhook's path, which each check adds by itself. Give ${origin}`,
    );
  }
  const reply = await target.send({ method: 'GET', path: '/readyz' });
  if ('fault' in reply) {
    throw new CannotRunError(
      `cannot reach ${origin}: ${reply.cause}\n${adviceFor(target.options, reply.code)}`,
    );
  }
  // Go's servers, nginx and ks-admission all say so in a 400.
  if (protocol === 'http:' && reply.status === 400 && reply.text.includes('HTTPS')) {
    throw new CannotRunError(`${origin} speaks HTTPS. Begin --url with https://.`);
  }
}
