const escaped = (text: string) => JSON.stringify(text).slice(1, -1);

function curly(text: string) {
  let count = 0;
  return text.replaceAll('"', () => '“”'[count++ % 2]);
}

/** The ways in which people come across an error, and paste it. */
export const PASTED_FORMS: Record<string, (error: string) => string> = {
  plain: (error) => error,
  klog: (error) =>
    `E0612 08:01:02.345678       1 user_controller.go:239] ${error}\nI0612 08:01:03.0 1 x.go:1] synced`,
  'structured klog': (error) =>
    `E0612 08:01:02.345678 1 controller.go:304] "Reconciler error" err="${escaped(error)}" name="admin"`,
  Ansible: (error) =>
    `fatal: [localhost]: FAILED! => ${JSON.stringify({ stderr: error, stderr_lines: [error], rc: 1 })}`,
  'Ansible, escaped twice': (error) => JSON.stringify({ msg: JSON.stringify({ stderr: error }) }),
  'Ansible, escaped three times': (error) => `"stdout": "${escaped(escaped(escaped(`${error}\n`)))}"`,
  Helm: (error) =>
    `Error: UPGRADE FAILED: ${Array(12).fill(`cannot patch "x" with kind X: ${error}`).join(' && ')}`,
  forum: curly,
  'forum, from Ansible': (error) => curly(JSON.stringify({ stderr: error })),
  'coloured by grep': (error) => error.replace('webhook', '\x1b[01;31m\x1b[Kwebhook\x1b[m\x1b[K'),
  HTML: (error) => error.replaceAll('"', '&quot;'),
  'an HTML link': (error) => error.replace(/https:[^"]+/, '<a href="$&" rel="nofollow">$&</a>'),
  'a double box': (error) => error.replace(/.{1,70}/g, '║ $& ║\n'),
  "containerd's log file": (error) =>
    error.replace(
      /.{1,70}/g,
      (part, at) => `2024-06-12T08:01:02.${at}Z stderr ${at + 70 < error.length ? 'P' : 'F'} ${part}\n`,
    ),
  "Docker's log file": (error) =>
    error.replace(
      /.{1,70}/g,
      (part) => `${JSON.stringify({ log: `${part}\n`, stream: 'stderr', time: '2024-06-12T08:01:02.3Z' })}\n`,
    ),
  'folded YAML': (error) =>
    `    message: '${error.replace(/(.{50,}?) /g, '$1\n      ')}'\n    reason: FailedCreate`,
};

/** How the API server's errors end, by cause. Most are from public reports; addresses and names are replaced. */
export const REAL_ENDINGS = {
  'ca-mismatch': [
    'x509: certificate signed by unknown authority',
    'x509: certificate specifies an incompatible key usage',
    'tls: failed to verify certificate: x509: certificate signed by unknown authority (possibly because of "crypto/rsa: verification error" while trying to verify candidate authority certificate "ca")',
  ],
  'apiserver-proxy': [
    'Service Unavailable',
    'Gateway Timeout',
    'Forbidden',
    'proxyconnect tcp: dial tcp 192.0.2.1:3128: connect: connection refused',
  ],
  unreachable: [
    'context deadline exceeded',
    'net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)',
    'dial tcp 192.0.2.1:443: i/o timeout',
    'dial tcp 192.0.2.1:443: connect: no route to host',
    'Address is not allowed',
    'EOF',
    'unexpected EOF',
    'net/http: TLS handshake timeout',
    'read tcp 192.0.2.2:40112->192.0.2.1:443: read: connection reset by peer',
    'read unix @->/socket/konnectivity: read: connection reset by peer',
    'read tcp 192.0.2.2:40112->192.0.2.1:443: i/o timeout',
    'dial tcp 192.0.2.1:443: connect: cannot assign requested address',
    'http2: client connection lost',
    'No agent available',
    'ssh: rejected: connect failed (Connection refused)',
    'proxy error from 127.0.0.1:6443 while dialing 192.0.2.18:9443, code 502: 502 Bad Gateway',
    'dial tcp: lookup hook.demo.svc on 192.0.2.53:53: no such host',
    'dial tcp [2001:db8::a]:443: connect: network is unreachable',
    'dial tcp 192.0.2.1:443: connect: operation not permitted',
  ],
  'backend-down': [
    'dial tcp 192.0.2.1:443: connect: connection refused',
    'no endpoints available for service "ks-controller-manager"',
  ],
  'bad-reply': [
    'the server is currently unable to handle the request',
    'an error on the server ("upstream connect error: connection refused") has prevented the request from succeeding',
    'the server rejected our request for an unknown reason',
    'received invalid webhook response: expected response.uid="a", got ""',
    "couldn't get version/kind; json parse error: unexpected end of JSON input",
    'http: server gave HTTP response to HTTPS client',
    'remote error: tls: internal error',
  ],
  'wrong-path': ['no webhook is served at this path'],
  leftover: ['service "ks-controller-manager" not found'],
  'cert-name': [
    'x509: certificate relies on legacy Common Name field, use SANs instead',
    'x509: certificate is valid for a.svc, not b.svc',
    "x509: cannot validate certificate for 127.0.0.1 because it doesn't contain any IP SANs",
  ],
  'cert-dates': ['x509: certificate has expired or is not yet valid: current time 2 is after 1'],
};
