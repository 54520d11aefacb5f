// Our answers, in the form in which test/fixtures/go-1.16/ holds Go's.
import { requestFor } from '../../src/admission/request.js';
import { isBase64 } from '../../src/go/base64.js';
import { labelFault, subdomainFault } from '../../src/k8s/dns-name.js';
import { formatDuration, parseDuration } from '../../src/go/duration.js';
import { quote, simpleLowerCase } from '../../src/go/go-string.js';
import { parseUrl } from '../../src/go/go-url.js';
import { isZeroTime, parseTime } from '../../src/go/rfc3339.js';
import { reviewKubeFedCluster } from '../../src/webhooks/kubefed/cluster.js';
import { KUBEFED_CLUSTER } from '../../src/webhooks/kubefed/resources.js';

function reviewCluster(fields: object) {
  const object = { spec: { apiEndpoint: 'a', secretRef: { name: 'a' }, ...fields } };
  return reviewKubeFedCluster(requestFor(KUBEFED_CLUSTER, { operation: 'CREATE', object }), '0.8');
}

const fitsPatternAndLength = (fault = '') => [
  !fault.includes('must consist'),
  !fault.includes('no more than'),
];

export const OUR_ANSWER: Record<string, (input: string) => unknown> = {
  quote,
  'lower-case': simpleLowerCase,
  base64: isBase64,
  'dns-name': (input) =>
    [labelFault(input), subdomainFault(input)].flatMap((fault) => fitsPatternAndLength(fault)),
  duration(input) {
    const duration = parseDuration(input);
    return duration === undefined ? null : [String(duration), formatDuration(duration)];
  },
  time(input) {
    const time = parseTime(input);
    return time ? [time.seconds, time.nanoseconds, isZeroTime(time)] : null;
  },
  url(input) {
    const url = parseUrl(input);
    return 'fault' in url
      ? url.fault
      : [url.scheme, url.host !== '', url.port, !/^(\/|%2f)?$/i.test(url.path)];
  },
  'api-endpoint'(apiEndpoint) {
    const verdict = reviewCluster({ apiEndpoint });
    return verdict.allowed || verdict.message;
  },
  'proxy-url': (proxyURL) => reviewCluster({ proxyURL }).allowed,
};
