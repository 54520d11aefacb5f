import { EXPLANATIONS, type CallCause } from './causes.js';
import { messagesIn } from './messages.js';

export interface Classification {
  readonly cause: CallCause;
  /** The likely cause and the cure. */
  readonly explanation: string;
  readonly entry: string;
}

export interface FailedCall {
  /** Undefined for a text that fits no known cause. */
  readonly cause?: CallCause;
  /** What the API server called, where the text says. */
  readonly url?: string;
  /** The text after that URL. */
  readonly reason: string;
}

const REQUEST = /^(?:failed to call webhook: )?Post "?<?(https:\/\/[^\s">]{1,600}?)>?"?: /;

// Go reports a proxy's refusal of CONNECT by its reason phrase alone. A webhook's own status reads otherwise.
const HTTP_REASON =
  /^(?:Service (?:Temporarily )?Unavailable|Gateway Time-?out|Bad Gateway|Forbidden|Proxy Authentication Required|Unauthorized|Bad Request|Not Found|(?:Method )?Not Allowed|Request Time-?out|Too Many Requests|Internal Server Error|Not Implemented|Moved Permanently|Found|unknown status code)\b/;

const SIGNATURES: readonly (readonly [CallCause, RegExp])[] = [
  ['apiserver-proxy', /proxyconnect tcp/],
  ['ca-mismatch', /certificate signed by unknown authority|unable to load root certificates/],
  ['cert-dates', /certificate has expired or is not yet valid/],
  [
    'cert-name',
    /relies on legacy Common Name field|certificate is valid for |certificate is not valid for any names|doesn.{1,8}t contain any IP SANs/,
  ],
  ['leftover', /service "?[\w.-]{1,253}"? not found/],
  ['backend-down', /connection refused|no endpoints available for service|no service port /],
  // The second text is ks-admission's own.
  ['wrong-path', /the server could not find the requested resource|no webhook is served at this path/],
  [
    'unreachable',
    /context deadline exceeded|request canceled|Client\.Timeout exceeded|i\/o timeout|TLS handshake timeout|connection timed out|Address is not allowed|no route to host|network is unreachable|No agent available/,
  ],
];

/** The signature that comes first decides, since later text may belong to another message. */
function firstSignature(text: string): CallCause | undefined {
  let first: { cause: CallCause; index: number } | undefined;
  for (const [cause, signature] of SIGNATURES) {
    const index = text.search(signature);
    if (index >= 0 && index < (first?.index ?? Infinity)) first = { cause, index };
  }
  return first?.cause;
}

/** Reads the detail of a `failed-call` message. */
export function readFailedCall(detail: string): FailedCall {
  const [request = '', url] = REQUEST.exec(detail) ?? [];
  const reason = detail.slice(request.length);
  const cause = request && HTTP_REASON.test(reason) ? 'apiserver-proxy' : firstSignature(reason);
  return { cause, url, reason };
}

/** Takes the API server's whole error text. Undefined unless it reports a failed call with a known cause. */
export function classifyCallError(message: string): Classification | undefined {
  const [outermost] = messagesIn(message);
  if (outermost?.kind !== 'failed-call') return undefined;
  const { cause } = readFailedCall(outermost.detail);
  return cause && { cause, explanation: EXPLANATIONS[cause], entry: outermost.entry };
}
