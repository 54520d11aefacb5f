// A replica beside other software: dead webhooks, admission policies, GitOps, KubeSphere 4, and sheer numbers.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { fallbackLeasesIn } from '../../../src/bootstrap/replicas/peers.js';
import { clusterScoped, EVENT, LEASE, SECRET } from '../../../src/k8s/resource.js';
import { unmuted } from '../../../src/registration/mute.js';
import { KUBESPHERE_4_PATH } from '../../../src/registration/originals.js';
import { USER } from '../../../src/webhooks/users/directory.js';
import { tempDir } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { originalEntry, registerOriginal } from '../../support/originals.js';
import {
  configurationOf,
  edit,
  entryNames,
  isUserWebhookMuted,
  NAMESPACE,
  operate,
  startService,
  summaryOf,
  untilEnforced,
  untilTakenOver,
  user,
} from '../../support/replicas.js';
import { kubernetes, needs } from '../../support/tools.js';
import { sleep, until } from '../../support/wait.js';
import { CONFIGURATION_RESOURCE } from '../../../src/k8s/webhook-configuration.js';

const VERSION = '1.34.3';
const USERS = 'users.iam.kubesphere.io';
const policyType = (kind: string, plural: string) =>
  clusterScoped('admissionregistration.k8s.io/v1beta1', kind, plural);
const POLICY = policyType('MutatingAdmissionPolicy', 'mutatingadmissionpolicies');
const BINDING = policyType('MutatingAdmissionPolicyBinding', 'mutatingadmissionpolicybindings');

/** Its Service does not exist, so the API server fails each call without dialling. */
const deadWebhook = (name: string, apiGroups: string[], resources: string[]) => ({
  metadata: { name },
  webhooks: [
    {
      name: `${name}.example.com`,
      clientConfig: { service: { namespace: 'default', name: 'gone' } },
      rules: [{ operations: ['*'], apiGroups, apiVersions: ['*'], resources }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
});

t.test('beside other software', needs(kubernetes(VERSION)), async (t) => {
  const dir = tempDir(t);
  const rules = [{ level: 'Metadata', verbs: ['list'], users: ['admin'] }];
  writeFileSync(
    join(dir, 'policy.json'),
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }),
  );
  const cluster = await startCluster(t, {
    version: VERSION,
    crds: [USER],
    apiServerArgs: [
      '--feature-gates=MutatingAdmissionPolicy=true',
      '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
      `--audit-policy-file=${join(dir, 'policy.json')}`,
      `--audit-log-path=${join(dir, 'audit.log')}`,
    ],
  });
  const { client } = cluster;
  const remove = (type, name: string) => client.delete(type, { metadata: { name } });
  const block = async (
    name: string,
    apiGroups: string[],
    resources: string[],
    trial: () => Promise<unknown>,
  ) => {
    await client.create(CONFIGURATION_RESOURCE.validating, deadWebhook(name, apiGroups, resources));
    await until(`${name} to apply`, () =>
      trial().then(
        () => false,
        ({ message }) => message.includes(name),
      ),
    );
  };
  await registerOriginal(cluster, 'user-email');
  const service = await startService(t, cluster);

  const setPolicy = async (field: string, selector: string) => {
    const name = field.toLowerCase();
    const expression = `object.webhooks.map(w, JSONPatch{op: "add", path: "/webhooks/" + string(object.webhooks.map(x, x.name).indexOf(w.name)) + "/${field}", value: ${selector}})`;
    const resourceRules = [
      {
        apiGroups: ['admissionregistration.k8s.io'],
        apiVersions: ['v1'],
        operations: ['CREATE', 'UPDATE'],
        resources: ['validatingwebhookconfigurations'],
        resourceNames: ['ks-admission'],
      },
    ];
    const spec = {
      matchConstraints: { resourceRules },
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    };
    await client.create<any>(POLICY, { metadata: { name }, spec });
    await client.create<any>(BINDING, { metadata: { name }, spec: { policyName: name } });
    const trial = {
      ...deadWebhook('trial', ['example.com'], ['things']),
      metadata: { name: 'ks-admission' },
    };
    await until('the policy to apply', async () => {
      const current = await configurationOf(cluster);
      const options = { query: { dryRun: 'All' } };
      const result = await (current
        ? client.update<any>(
            CONFIGURATION_RESOURCE.validating,
            { ...trial, metadata: current.metadata },
            options,
          )
        : client.create<any>(CONFIGURATION_RESOURCE.validating, trial, options));
      return Object.keys(result.webhooks[0][field]).length;
    });
    return () => remove(BINDING, name);
  };

  await setPolicy(
    'namespaceSelector',
    '{"matchExpressions": [{"key": dyn("kubernetes.io/metadata.name"), "operator": dyn("NotIn"), "values": dyn(["kube-system"])}]}',
  );
  let replica = await service.addReplica();

  await t.test(
    'a control plane that adds a namespaceSelector to our webhooks does not stop the takeover',
    async (t) => {
      await untilTakenOver(cluster);
      await untilEnforced(cluster);
      t.has((await configurationOf(cluster)).webhooks[0], {
        namespaceSelector: { matchExpressions: [{ operator: 'NotIn' }] },
      });
      t.equal((await operate(cluster, 'rotate')).code, 0);
      t.ok(await isUserWebhookMuted(cluster));
      t.notMatch(replica.stdout, /undid an edit/);
    },
  );

  await t.test(
    "at rest it lists no webhook configurations, even while other software's change",
    async (t) => {
      const lists = () =>
        readFileSync(join(dir, 'audit.log'), 'utf8')
          .split('\n')
          .filter((line) => line.includes('webhookconfigurations?') && !line.includes('fieldSelector'))
          .length;
      await until('the lists to end', async () => lists() === (await sleep(4500), lists()));
      const before = lists();
      for (let index = 0; index < 9; index++) {
        await client.create(
          CONFIGURATION_RESOURCE.validating,
          deadWebhook(`other-${index}`, ['example.com'], ['things']),
        );
        await sleep(1000);
      }
      t.ok(before > 0);
      t.equal(lists(), before);
    },
  );

  await t.test('with Leases blocked by a dead webhook, a restarted replica answers logins', async (t) => {
    const kim = await client.create<any>(USER, user('kim', 'kim@example.com'));
    const lease = { metadata: { name: 'trial', namespace: NAMESPACE } };
    await block('leases', ['coordination.k8s.io'], ['leases'], () =>
      client.create(LEASE, lease, { query: { dryRun: 'All' } }),
    );
    await service.removeReplica(replica, 'SIGKILL');
    replica = await service.addReplica();
    await t.resolves(
      until('a login', () => client.update(USER, { ...kim, status: { lastLoginTime: 'now' } })),
    );
    t.match(replica.stdout, /failed calling webhook \\"leases.example.com/, 'and the log has the cause');

    const fallbacks = async () =>
      fallbackLeasesIn({ validating: [await configurationOf(cluster)], mutating: [] });
    t.equal((await fallbacks()).length, 1);
    await remove(CONFIGURATION_RESOURCE.validating, 'leases');
    await t.resolves(until('it to return to its Lease', async () => !(await fallbacks()).length));
  });

  await t.test('a controller that keeps removing the mute is reported once', async (t) => {
    for (let round = 0; round < 10; round++) {
      const original = await configurationOf(cluster, 'validating', USERS);
      await client.update(
        CONFIGURATION_RESOURCE.validating,
        { ...original, webhooks: original.webhooks.map(unmuted) },
        { query: { fieldManager: 'argocd-controller' } },
      );
      await until('the mute', () => isUserWebhookMuted(cluster));
    }
    const events = await until('the Event', async () => {
      const found = (await client.list<any>(EVENT, { namespace: NAMESPACE })).filter(
        ({ reason }) => reason === 'ConflictingWriter',
      );
      return found.length > 0 && found;
    });
    t.match(events, { length: 1, 0: { type: 'Warning', message: /"argocd-controller".*ignoreDifferences/ } });
    t.same(
      replica
        .logs()
        .filter(({ repair }) => repair === 'mute')
        .map(({ reason }) => reason)
        .filter((reason) => reason !== 'Muted'),
      ['ConflictingWriter'],
    );
    t.ok(replica.logs().filter(({ repair }) => repair === 'mute').length <= 4);
    t.has((await summaryOf(cluster)).conflicts, [{ configuration: USERS, manager: 'argocd-controller' }]);
  });

  await t.test('on KubeSphere 4 it hands the User webhook back, and says so', async (t) => {
    const marker = originalEntry('user-email', { service: { path: KUBESPHERE_4_PATH } });
    await registerOriginal(cluster, 'user-email', [marker], 'validator.user.iam.kubesphere.io');
    await until('our webhook to go', async () => !(await entryNames(cluster)).includes(USERS));
    t.notOk(await isUserWebhookMuted(cluster));
    await until('the notice', () => replica.stdout.includes('this cluster runs KubeSphere 4'));
    await remove(CONFIGURATION_RESOURCE.validating, 'validator.user.iam.kubesphere.io');
    await until('the mute', () => isUserWebhookMuted(cluster));
  });

  await t.test('an edit that disables our webhook leaves its original unmuted', async (t) => {
    const removePolicy = await setPolicy('objectSelector', '{"matchLabels": {"never": "set"}}');
    await edit(
      cluster,
      CONFIGURATION_RESOURCE.validating,
      'ks-admission',
      ({ webhooks }) => (webhooks[0].timeoutSeconds = 1),
    );
    await until('the unmute', async () => !(await isUserWebhookMuted(cluster)));
    await until('the notice', () =>
      replica.stdout.includes('the control plane makes its objectSelector require a label'),
    );
    t.has((await summaryOf(cluster)).families, [{ name: 'users', state: 'not-taken-over' }]);
    t.match(await operate(cluster, 'status'), {
      code: 1,
      stdout: /Problem: the control plane disables our webhooks users/,
    });
    await removePolicy();
    await t.resolves(until('the takeover to resume', () => isUserWebhookMuted(cluster)));
  });

  await t.test('with no replica running, hand-back works though the Secret cannot be written', async (t) => {
    await service.removeReplica(replica);
    const secret = { metadata: { name: 'trial', namespace: NAMESPACE } };
    await block('secrets', [''], ['secrets'], () =>
      client.create(SECRET, secret, { query: { dryRun: 'All' } }),
    );
    t.match(await operate(cluster, 'hand-back'), {
      code: 0,
      stdout: /warning: could not record the stand-down.*secrets.example.com[^]*Handed back/,
    });
    t.same([await isUserWebhookMuted(cluster), await configurationOf(cluster)], [false, undefined]);
  });
});
