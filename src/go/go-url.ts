// Go 1.16's net/url. The WHATWG parser behind `new URL` accepts and refuses different texts.
import { quote } from './go-string.js';

/** Each part is empty when absent, and keeps its percent-escapes. */
export interface GoUrl {
  /** In lower case. */
  readonly scheme: string;
  readonly userinfo?: string;
  /** It includes the port. */
  readonly host: string;
  readonly port: string;
  readonly path: string;
}

export interface UrlFault {
  /** Worded as Go words it. */
  readonly fault: string;
}

const CONTROL = /[^ -~\u0080-\uffff]/;
const SCHEME = /^[a-z][a-z\d+.-]*:/i;
const COLON_IN_FIRST_SEGMENT = /^[^/:]*:/;
const OPTIONAL_PORT = /^(?::\d*)?$/;
const USERINFO = /^[\w.:~!$&'()*+,;=%@-]*$/;

const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const NOT_IN_HOST = /[^\w.~!$&'()*+,;=:[\]<>"%\u0080-\uffff-]/;
// A host may escape only `%` and non-ASCII bytes. An IPv6 zone may escape `%`, the space, and what needs no escape.
const BAD_HOST_ESCAPE = /%(?!25|[89a-f][\da-f])/i;
const BAD_ZONE_ESCAPE = /%(?!2[0-24-9a-e]|3[\da-e]|[46][1-9a-f]|5[\dabdf]|7[\dae])/i;

/** Cuts before the first `separator`, which stays with the second half. */
function cut(text: string, separator: string): [string, string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at)];
}

function escapeFault(text: string, badEscape = BAD_ESCAPE): string | undefined {
  const at = text.search(badEscape);
  return at < 0 ? undefined : `invalid URL escape ${quote(text.slice(at, at + 3))}`;
}

function hostTextFault(text: string, badEscape = BAD_HOST_ESCAPE): string | undefined {
  const stray = NOT_IN_HOST.exec(text);
  if (!stray || badEscape.test(text.slice(0, stray.index))) return escapeFault(text, badEscape);
  return `invalid character ${quote(stray[0])} in host name`;
}

/** The port with its colon. For a host in brackets, this is whatever follows the `]`. */
function portSuffix(host: string): string {
  if (host.startsWith('[')) return host.slice(host.lastIndexOf(']') + 1);
  return host.includes(':') ? host.slice(host.lastIndexOf(':')) : '';
}

function hostFault(host: string): string | undefined {
  const bracketed = host.startsWith('[');
  if (bracketed && !host.includes(']')) return "missing ']' in host";
  const suffix = portSuffix(host);
  if (!OPTIONAL_PORT.test(suffix)) return `invalid port ${quote(suffix)} after host`;
  if (!bracketed || !host.includes('%25')) return hostTextFault(host);
  const [address, zone] = cut(host.slice(0, host.lastIndexOf(']')), '%25');
  return hostTextFault(address) ?? hostTextFault(zone, BAD_ZONE_ESCAPE);
}

function userinfoFault(userinfo: string): string | undefined {
  if (!USERINFO.test(userinfo)) return 'net/url: invalid userinfo';
  const [user, password] = cut(userinfo, ':');
  return escapeFault(user) ?? escapeFault(password);
}

function parseWithAuthority(scheme: string, rest: string): GoUrl | string {
  const [authority, path] = cut(rest, '/');
  const at = authority.lastIndexOf('@');
  const host = authority.slice(at + 1);
  const userinfo = authority.slice(0, Math.max(at, 0));
  const fault = hostFault(host) ?? userinfoFault(userinfo) ?? escapeFault(path);
  return fault ?? { scheme, ...(userinfo && { userinfo }), host, port: portSuffix(host).slice(1), path };
}

function parseWithoutFragment(text: string): GoUrl | string {
  if (CONTROL.test(text)) return 'net/url: invalid control character in URL';
  if (text.startsWith(':')) return 'missing protocol scheme';
  const prefix = SCHEME.exec(text)?.[0] ?? '';
  const scheme = prefix.slice(0, -1).toLowerCase();
  const [rest] = cut(text.slice(prefix.length), '?');

  if (rest.startsWith('//') && (scheme || !rest.startsWith('///'))) {
    return parseWithAuthority(scheme, rest.slice(2));
  }
  // The URL is opaque, like `mailto:a`. Go reads `localhost:6443` in this way too.
  if (scheme && !rest.startsWith('/')) return { scheme, host: '', port: '', path: '' };
  if (COLON_IN_FIRST_SEGMENT.test(rest)) return 'first path segment in URL cannot contain colon';
  return escapeFault(rest) ?? { scheme, host: '', port: '', path: rest };
}

/** As `url.Parse`. It returns a fault and does not throw, because `parseServerUrl` expects many to fail. */
export function parseUrl(text: string): GoUrl | UrlFault {
  const [head, fragment] = cut(text, '#');
  const url = parseWithoutFragment(head);
  if (typeof url === 'string') return { fault: `parse ${quote(head)}: ${url}` };
  const fault = escapeFault(fragment);
  return fault ? { fault: `parse ${quote(text)}: ${fault}` } : url;
}

/** As client-go reads the address of an API server, which is either a URL or `host:port`. */
export function parseServerUrl(text: string, defaultScheme = 'https'): GoUrl | UrlFault {
  const direct = parseUrl(text);
  if (!('fault' in direct) && direct.scheme && direct.host) return direct;
  const url = parseUrl(`${defaultScheme}://${text}`);
  if ('fault' in url || url.path === '' || url.path === '/') return url;
  return { fault: `host must be a URL or a host:port pair: ${quote(text)}` };
}
