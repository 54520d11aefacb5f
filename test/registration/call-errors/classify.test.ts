import t from 'tap';
import { classifyCallError } from '../../../src/registration/call-errors/classify.js';

const ENTRY = 'users.iam.kubesphere.io';
const URL = 'https://ks-controller-manager.kubesphere-system.svc:443/validate?timeout=30s';
const HEAD = `Internal error occurred: failed calling webhook "${ENTRY}":`;

const ENDINGS = {
  'ca-mismatch': [
    'x509: certificate signed by unknown authority',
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
  ],
  'backend-down': [
    'dial tcp 192.0.2.1:443: connect: connection refused',
    'no endpoints available for service "ks-controller-manager"',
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

t.test('names the cause in the wording of each Kubernetes release', async (t) => {
  for (const [cause, endings] of Object.entries(ENDINGS)) {
    for (const ending of endings) {
      for (const call of [`failed to call webhook: Post "${URL}"`, `Post "${URL}"`, `Post ${URL}`]) {
        t.has(classifyCallError(`${HEAD} ${call}: ${ending}`), { cause, entry: ENTRY }, ending);
      }
    }
  }
  t.equal(classifyCallError(`${HEAD} the server could not find the requested resource`)?.cause, 'wrong-path');
});

t.test('names none where the text does not show one', async (t) => {
  const texts = [
    '',
    'cannot reach the API server at https://127.0.0.1:6443: connection refused',
    `${HEAD} Post "${URL}": EOF`,
    `${HEAD} failed to call webhook: the server is currently unable to handle the request`,
    `admission webhook "a.b.c" denied the request: Get "https://registry": x509: certificate signed by unknown authority`,
    `admission webhook "a.b.c" denied the request: ${HEAD} Post "${URL}": connection refused`,
  ];
  for (const text of texts) t.equal(classifyCallError(text), undefined, text);
});
