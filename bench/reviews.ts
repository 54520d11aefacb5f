import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { WEBHOOKS } from '../src/webhooks/index.js';
import { ROOT } from '../test/support/cleanup.js';

export interface Review {
  path: string;
  body: string;
}

/** A webhook's example request, which is a dry run, with the fields that a real API server adds. */
export function reviewFor(id: string): Review {
  const review = JSON.parse(readFileSync(join(ROOT, 'examples', 'requests', `${id}.json`), 'utf8'));
  const { request } = review;
  const time = '2024-01-23T10:00:00Z';
  const fieldsV1 = {
    'f:spec': Object.fromEntries(Object.keys(request.object.spec).map((key) => [`f:${key}`, {}])),
  };
  Object.assign(request, {
    requestKind: request.kind,
    requestResource: request.resource,
    userInfo: { username: 'kubernetes-admin', groups: ['system:masters', 'system:authenticated'] },
    oldObject: null,
    options: {
      kind: 'CreateOptions',
      apiVersion: 'meta.k8s.io/v1',
      dryRun: ['All'],
      fieldManager: 'kubectl-create',
    },
  });
  Object.assign(request.object.metadata, {
    uid: request.uid,
    creationTimestamp: time,
    generation: 1,
    managedFields: [
      {
        manager: 'kubectl-create',
        operation: 'Update',
        apiVersion: request.object.apiVersion,
        time,
        fieldsType: 'FieldsV1',
        fieldsV1,
      },
    ],
  });
  return {
    path: `${WEBHOOKS.find((webhook) => webhook.id === id)!.path}?timeout=10s`,
    body: JSON.stringify(review),
  };
}

/** About the size of a User that KubeSphere's console makes. */
export const userNamed = (name: string, email = `${name}@example.com`) => ({
  metadata: {
    name,
    annotations: { 'iam.kubesphere.io/globalrole': 'platform-regular', 'kubesphere.io/creator': 'admin' },
    finalizers: ['finalizers.kubesphere.io/users'],
  },
  spec: { email, lang: 'en', password: 'x'.repeat(60) },
  status: { state: 'Active', lastLoginTime: '2024-01-23T10:00:00Z' },
});

/** The update of a stored User that KubeSphere makes at each login. */
export function loginReview(name: string): Review {
  const { path, body } = reviewFor('user-email');
  const review = JSON.parse(body);
  const { metadata, ...rest } = userNamed(name);
  const { object } = review.request;
  const user = { ...object, ...rest, metadata: { ...object.metadata, ...metadata, resourceVersion: '1' } };
  Object.assign(review.request, { name, operation: 'UPDATE', dryRun: false, object: user, oldObject: user });
  return { path, body: JSON.stringify(review) };
}
