// Finds out, before the checks run, whether the server can be reached and which paths it serves.
import { CannotRunError } from '../../output/errors.js';
import { FIRST_RELEASE_FAMILIES, webhookAt } from '../../webhooks/index.js';
import type { ConformanceCheck } from './check.js';
import { post, type ConnectionOptions, type ServerUnderTest } from './server-under-test.js';

function adviceFor({ ca }: ConnectionOptions, code = ''): string {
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

/** Reports a wrong --url or an unreachable server as one error, instead of hundreds of failed cases. */
export async function requireReachable(target: ServerUnderTest): Promise<void> {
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
  // Go's servers, nginx and ks-admission all answer plain HTTP with a 400 that mentions HTTPS.
  if (protocol === 'http:' && reply.status === 400 && reply.text.includes('HTTPS')) {
    throw new CannotRunError(`${origin} speaks HTTPS. Begin --url with https://.`);
  }
}

/** A server of release 0.1.0 lacks the newer families, so their checks are skipped if their path answers 404. */
export async function skipUnservedPaths(
  checks: readonly ConformanceCheck[],
  server: ServerUnderTest,
): Promise<ConformanceCheck[]> {
  const isMissing = new Map<string, boolean>();
  const result: ConformanceCheck[] = [];
  for (const check of checks) {
    const { family, call } = check;
    const [path = ''] = call.path.split('?');
    if (family && !FIRST_RELEASE_FAMILIES.includes(family) && !isMissing.has(path)) {
      const reply = await server.send(post(path, {}));
      isMissing.set(path, 'status' in reply && reply.status === 404);
    }
    const skip = `the server answers 404 for the ${family} family (name it in --webhooks to require it)`;
    result.push(isMissing.get(path) ? { ...check, skip } : check);
  }
  return result;
}
