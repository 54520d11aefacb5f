// kubectl's `oidc` auth provider. @kubernetes/client-node's own knows neither the issuer's CA nor a client
// secret, and does not save the new tokens.
import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { decode } from '../../k8s/decode.js';
import { fieldsOf, isJsonObject, tryParseJson, type JsonObject } from '../../k8s/json.js';
import { agentFor, proxyFromEnvironment, send, systemAuthorities } from '../http.js';
import type { Credential } from './login.js';

const TIMEOUT_MS = 30_000;
// A token that is about to expire could do so on its way to the API server.
const EXPIRY_MARGIN_MS = 10_000;

const settingsSchema = z.record(z.string(), z.string().nullish());
type OidcSettings = z.output<typeof settingsSchema>;

/** Returns 0 for a token that cannot be read. Checking its signature is the API server's job. */
function expiryOf(token: string): number {
  const claims = tryParseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return Number(fieldsOf(claims).exp) * 1000 - EXPIRY_MARGIN_MS || 0;
}

async function callIssuer(
  settings: OidcSettings,
  address: string,
  post?: { readonly form: Record<string, string>; readonly auth?: string },
): Promise<JsonObject> {
  const { 'idp-certificate-authority': file, 'idp-certificate-authority-data': data } = settings;
  const ca = data ? Buffer.from(data, 'base64') : file ? readFileSync(file) : systemAuthorities();
  const url = new URL(address);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const agent = agentFor(url, proxyFromEnvironment(url), signal);
  const headers = post && { 'content-type': 'application/x-www-form-urlencoded' };
  try {
    const options = { agent, ca, method: post ? 'POST' : 'GET', auth: post?.auth, headers };
    const body = post && new URLSearchParams(post.form).toString();
    const response = await send(url, options, { body, signal });
    const reply = await json(response).catch(() => undefined);
    if (response.statusCode === 200 && isJsonObject(reply)) return reply;
    const code =
      isJsonObject(reply) && typeof reply.error === 'string' ? ` (${reply.error.slice(0, 100)})` : '';
    throw new Error(`the OIDC issuer answered ${response.statusCode}${code} at ${url.origin}${url.pathname}`);
  } finally {
    agent.destroy();
  }
}

async function refresh(settings: OidcSettings): Promise<Record<string, string>> {
  const { 'idp-issuer-url': issuer, 'refresh-token': token } = settings;
  const { 'client-id': id, 'client-secret': secret } = settings;
  if (!issuer || !id || !token) {
    throw new Error(
      'the OIDC id-token has expired, and refresh-token, client-id or idp-issuer-url is missing',
    );
  }
  const discoveryUrl = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const { token_endpoint: endpoint } = await callIssuer(settings, discoveryUrl);
  if (typeof endpoint !== 'string') throw new Error('the OIDC issuer names no token_endpoint');
  const form = { grant_type: 'refresh_token', refresh_token: token };
  // Issuers differ in where they expect the client's credentials, so kubectl tries a header and then the form.
  const auth = `${encodeURIComponent(id)}:${encodeURIComponent(secret ?? '')}`;
  const inForm = { ...form, client_id: id, ...(secret && { client_secret: secret }) };
  const reply = await callIssuer(settings, endpoint, { form, auth }).catch(() =>
    callIssuer(settings, endpoint, { form: inForm }),
  );
  if (typeof reply.id_token !== 'string') throw new Error('the OIDC issuer sent no id_token');
  const next = typeof reply.refresh_token === 'string' && reply.refresh_token ? reply.refresh_token : token;
  return { 'id-token': reply.id_token, 'refresh-token': next };
}

/** @param save Writes new tokens to the kubeconfig. An issuer may revoke the old ones, which kubectl would then send. */
export function oidcProvider(
  stated: unknown,
  save: (tokens: Record<string, string>) => void,
): () => Promise<Credential> {
  const settings = decode(settingsSchema, stated ?? {}, 'user.auth-provider.config');
  return async () => {
    if (expiryOf(settings['id-token'] ?? '') <= Date.now()) {
      const tokens = await refresh(settings);
      Object.assign(settings, tokens);
      save(tokens);
    }
    const token = settings['id-token'] ?? '';
    return { token, expiresAt: expiryOf(token) };
  };
}
