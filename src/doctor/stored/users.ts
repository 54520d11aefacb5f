import { qualifiedName, type KubeObject } from '../../formats/resource.js';
import { OfflineCluster } from '../../state/offline/cluster.js';
import { USER } from '../../webhooks/resources.js';
import { addressOf } from '../../webhooks/users/address.js';
import type { Shell } from '../cures/shell.js';
import type { Finding, Step } from '../finding.js';
import { groupBy } from '../group-by.js';
import { objectionTo, webhookFor } from './judge.js';

const MOST_NAMED = 10;

function changeAddress({ metadata: { name } }: KubeObject, shell: Shell): Step {
  const object = { resource: qualifiedName(USER), name };
  const patch = JSON.stringify({ spec: { email: `${name}@change-me.invalid` } });
  return {
    advice: 'Change the address. Put the real one in place of the stand-in.',
    command: shell.afterBackup(object, shell.on(object, 'patch', '--type=merge', '-p', patch)),
  };
}

function duplicate(address: string, holders: KubeObject[], shell: Shell): Finding {
  const names = holders.slice(0, MOST_NAMED).map(({ metadata }) => metadata.name);
  const more = holders.length > MOST_NAMED ? ', and more' : '';
  return {
    cause: 'duplicate-email',
    certainty: 'confirmed',
    webhook: webhookFor(USER, 'validating').shipped.entry,
    summary: `${holders.length} users share the address ${address}.`,
    evidence: [
      `Oldest first: ${names.join(', ')}${more}.`,
      "KubeSphere's webhook denies every update to them, and a login is one.",
    ],
    fix: [
      ...holders.slice(1, MOST_NAMED).map((user) => changeAddress(user, shell)),
      { advice: 'After a takeover their updates pass, with a warning, but the address stays shared.' },
    ],
  };
}

export async function examineUsers(users: readonly KubeObject[], shell: Shell): Promise<Finding[]> {
  const findings: Finding[] = [];
  const wellFormed: KubeObject[] = [];
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '');
  const noOtherUsers = new OfflineCluster([]);
  for (const user of [...users].sort((a, b) => createdAt(a) - createdAt(b))) {
    const objection = await objectionTo(USER, user, noOtherUsers);
    if (objection !== undefined) {
      findings.push({
        cause: 'invalid-stored-object',
        certainty: 'confirmed',
        webhook: webhookFor(USER, 'validating').shipped.entry,
        summary: `User ${user.metadata.name} is stored, but KubeSphere's webhook denies every update to it.`,
        evidence: [objection],
        fix: [changeAddress(user, shell)],
      });
    } else {
      wellFormed.push(user);
    }
  }
  const shared = [...groupBy(wellFormed, addressOf)].filter(([address, list]) => address && list.length > 1);
  return [...shared.map(([address, list]) => duplicate(address, list, shell)), ...findings];
}
