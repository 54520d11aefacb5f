// The client's side of Kubernetes' exec credential protocol. @kubernetes/client-node's own gives a plugin no
// KUBERNETES_EXEC_INFO and no terminal, and runs it again for every call unless it states an expiry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { decode, listOf, text } from '../../k8s/decode.js';
import { tryParseJson } from '../../k8s/json.js';
import { messageOf } from '../../output/errors.js';
import type { Credential } from './login.js';

const pluginSchema = z.object({
  apiVersion: z.string(),
  command: z.string().min(1),
  args: listOf(z.string()),
  env: listOf(z.object({ name: z.string(), value: text })),
  installHint: text,
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: text,
});

const outputSchema = z.object({
  status: z.object({
    token: text,
    clientCertificateData: text,
    clientKeyData: text,
    expirationTimestamp: text,
  }),
});

function credentialIn(output: string): Credential | undefined {
  const status = outputSchema.safeParse(tryParseJson(output)).data?.status ?? {};
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiry } = status;
  const clientCertificate = cert && key ? { cert, key } : undefined;
  if (!token && !clientCertificate) return undefined;
  return { token: token ?? undefined, clientCertificate, expiresAt: expiry ? Date.parse(expiry) : undefined };
}

/**
 * @param folder The folder of the kubeconfig, in which a relative command is found.
 * @param describeCluster Gives `spec.cluster` for a plugin that asks for it.
 */
export function execPlugin(
  stated: unknown,
  folder: string,
  describeCluster: () => object,
): (closing: AbortSignal) => Promise<Credential> {
  const plugin = decode(pluginSchema, stated, 'user.exec');
  const { apiVersion, command, interactiveMode } = plugin;
  const program = basename(command) === command ? command : resolve(folder, command);

  return async (signal) => {
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive) {
      throw new Error(`the plugin ${command} must prompt, and standard input is not a terminal`);
    }
    const spec = { interactive, cluster: plugin.provideClusterInfo ? describeCluster() : undefined };
    const env = {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value ?? ''])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    };
    // Its standard error is shown even with no terminal, since it may print a URL to open.
    const child = spawn(program, plugin.args ?? [], {
      env,
      signal,
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    });
    const [output] = await Promise.all([readAll(child.stdout), once(child, 'close')]).catch((error) => {
      const hint = plugin.installHint ?? '';
      throw new Error(`cannot run the plugin ${command}: ${messageOf(error)}. ${hint}`.trim());
    });
    if (child.exitCode !== 0)
      throw new Error(`the plugin ${command} exited with ${child.exitCode ?? child.signalCode}`);
    const credential = credentialIn(output);
    if (!credential)
      throw new Error(`the plugin ${command} printed no ExecCredential with a token or a certificate`);
    return credential;
  };
}
