import { CONFIGURATION_NAME, DEFAULT_NAMESPACE, PROBE_ENTRY } from '../../registration/names.js';
import type { Cause } from '../../registration/call-errors/causes.js';
import { readFailedCall } from '../../registration/call-errors/classify.js';
import { messagesIn, type Message } from '../../registration/call-errors/messages.js';
import { KUBEFED_CONFIG } from '../../webhooks/kubefed/resources.js';
import { webhookAt, WEBHOOKS } from '../../webhooks/index.js';
import { cureEntry, type DiagnosedWebhook } from './cures/entry.js';
import type { Shell } from './cures/shell.js';
import { isFamiliar } from './entries.js';
import type { Finding } from './finding.js';
import { fragmentHint, hintsIn } from './hints.js';
import { redactUrls } from './redact.js';
import type { Report } from './report/report.js';
import { webhookFor } from './stored/judge.js';
import { SYMPTOMS } from './symptoms.js';

type LoggedCause = Exclude<Cause, 'muted-without-successor'>;

interface Tally {
  readonly cause: LoggedCause;
  readonly first: Message;
  count: number;
}

const LONGEST_QUOTE = 400;
const MOST_FINDINGS = 200;
// eslint-disable-next-line no-control-regex -- grep and Ansible colour their output, even in mid-message.
const COLOUR_CODE = /\x1b\[[\d;]{0,20}[mK]/g;

function causeOf({ kind, detail }: Message): LoggedCause | undefined {
  if (kind === 'failed-call') return readFailedCall(detail).cause ?? 'unknown';
  if (kind === 'invalid-config') return 'invalid-stored-object';
  return detail.startsWith('user email: ') && detail.includes(' already exists')
    ? 'duplicate-email'
    : undefined;
}

/** What the URL in an error gives away. */
function patientOf({ entry: name, detail }: Message): DiagnosedWebhook {
  const { url = '' } = readFailedCall(detail);
  const { hostname = '', pathname = '' } = URL.canParse(url) ? new URL(url) : {};
  const [, serviceName, namespace] = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc$/.exec(hostname) ?? [];
  const service = serviceName && namespace ? { name: serviceName, namespace } : undefined;
  const webhook = webhookAt(pathname) ?? WEBHOOKS.find(({ shipped }) => shipped.entry === name);
  const { server, configuration = '', entry } = webhook?.shipped ?? {};
  const asShipped = entry === name && hostname === `${server?.name}.${server?.namespace}.svc`;
  // No original is called on loopback.
  const isOurs =
    serviceName === CONFIGURATION_NAME || name === PROBE_ENTRY || (webhook && hostname === '127.0.0.1');
  return {
    name,
    service,
    registration: webhook && asShipped ? { type: webhook.type, configuration } : undefined,
    owner: isOurs ? (namespace ?? DEFAULT_NAMESPACE) : undefined,
    // With no URL, KubeSphere 3.0's entry is known only by its name.
    replaceable: webhook !== undefined || name === 'validating-user.kubesphere.io',
  };
}

function reading({ cause, first }: Tally, shell: Shell): Pick<Finding, 'certainty' | 'summary' | 'fix'> {
  if (cause === 'duplicate-email') {
    return {
      certainty: 'possible',
      summary:
        'If this write left the address alone, two stored users share it. If not, the denial is right.',
      fix: [{ advice: "Change one user's address." }],
    };
  }
  if (cause === 'invalid-stored-object') {
    return {
      certainty: 'likely',
      summary: "KubeFed's controller refuses its KubeFedConfig, which may have got in while no webhook ran.",
      fix: [{ advice: 'Correct the KubeFedConfig. A takeover does not change stored objects.' }],
    };
  }
  const fix = cureEntry(cause, patientOf(first), shell);
  // Healthy pods behind a firewall have been reported with this text.
  const doubtful = cause === 'unknown' || first.detail.includes('no endpoints available');
  return { certainty: doubtful ? 'possible' : 'likely', summary: SYMPTOMS[cause], fix };
}

/** Whether the entry may be someone else's, which a plain doctor leaves out. */
function needsAll(message: Message): boolean {
  return message.kind === 'failed-call' && !isFamiliar(patientOf(message));
}

function findingOf(tally: Tally, shell: Shell): Finding {
  const { cause, first, count } = tally;
  const { fix, ...rest } = reading(tally, shell);
  const text = redactUrls(
    first.kind === 'invalid-config'
      ? `invalid KubeFedConfig ${first.detail.replace(/^: /, '')}`
      : first.detail,
  );
  const quote = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  return {
    ...rest,
    cause,
    webhook: first.entry || webhookFor(KUBEFED_CONFIG, 'validating').shipped.entry,
    evidence: [`Seen ${count === 1 ? 'once' : `${count} times`}: ${quote}`],
    fix: [
      {
        advice: 'A log may be old, and text alone can mislead. Check the cluster first.',
        command: shell.ksAdmission('doctor', ...(needsAll(first) ? ['--all'] : [])),
      },
      ...fix,
    ],
  };
}

/** Reads logs as people paste them, and gives one finding for each entry and cause. */
export function explain(pasted: string, shell: Shell): Report {
  const text = pasted.replace(COLOUR_CODE, '');
  const tallies = new Map<string, Tally>();
  const counts = { messages: 0, denials: 0, dropped: 0 };
  for (const message of messagesIn(text)) {
    const cause = causeOf(message);
    const key = `${cause} ${message.entry}`;
    const tally = tallies.get(key);
    counts.messages++;
    if (cause === undefined) counts.denials++;
    else if (tally) tally.count++;
    else if (tallies.size < MOST_FINDINGS) tallies.set(key, { cause, first: message, count: 1 });
    else counts.dropped++;
  }
  // A line that was cut short is no second cause.
  const all = [...tallies.values()];
  const isRedundant = ({ cause, first }: Tally): boolean =>
    cause === 'unknown' &&
    all.some(
      (other) =>
        other.cause !== cause &&
        other.first.entry === first.entry &&
        other.first.detail.startsWith(first.detail.replace(/(\.\.\.|…)$/, '')),
    );
  return {
    scope: `Messages about webhooks in the text: ${counts.messages}.`,
    entries: [],
    findings: all.filter((tally) => !isRedundant(tally)).map((tally) => findingOf(tally, shell)),
    notRun: [],
    notes: [
      ...(counts.denials
        ? [`Denials passed over: ${counts.denials}. A webhook that denies has been reached.`]
        : []),
      ...(counts.dropped
        ? [`Only the first ${MOST_FINDINGS} findings are shown. Messages left out: ${counts.dropped}.`]
        : []),
      ...hintsIn(text),
      ...(counts.messages ? [] : fragmentHint(text)),
    ],
  };
}
