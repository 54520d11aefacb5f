import t from 'tap';
import { apiVersionOf, clusterScoped, namespaced, qualifiedName } from '../../src/k8s/resource.js';

t.test('the core group has no name', async (t) => {
  const pod = namespaced('v1', 'Pod', 'pods');
  t.strictSame(pod, { group: '', version: 'v1', kind: 'Pod', plural: 'pods', namespaced: true });
  t.equal(apiVersionOf(pod), 'v1');
  t.equal(qualifiedName(pod), 'pods');
});

t.test('any other group', async (t) => {
  const user = clusterScoped('iam.kubesphere.io/v1alpha2', 'User', 'users');
  t.has(user, { group: 'iam.kubesphere.io', version: 'v1alpha2', namespaced: false });
  t.equal(apiVersionOf(user), 'iam.kubesphere.io/v1alpha2');
  t.equal(qualifiedName(user), 'users.iam.kubesphere.io');
});
