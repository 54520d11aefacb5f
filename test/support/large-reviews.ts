// Reviews whose objects are given as JSON text, since they are too large or too deep to stringify.
import { webhookNamed } from './originals.js';
import { reviewBody } from './raw-http.js';

/** A dry-run creation, so that it can be repeated. */
export function call(id: string, object: string) {
  const { path, resource: type } = webhookNamed(id);
  const resource = { group: type.group, version: type.version, resource: type.plural };
  const request = {
    uid: 'u',
    operation: 'CREATE',
    dryRun: true,
    namespace: 'default',
    resource,
    object: '@',
  };
  return { path, body: Buffer.from(reviewBody(request).replace('"@"', () => object)) };
}

export type Call = ReturnType<typeof call>;

export const user = (email: string, more = '') =>
  call('user-email', `{"spec":{"email":${JSON.stringify(email)}}${more}}`);

export const list = (count: number, item: (index: number) => string) =>
  `[${Array.from({ length: count }, (_, index) => item(index))}]`;

export const gates = (items: string) => `{"spec":{"featureGates":${items}}}`;

export const unknownGates = (count: number) =>
  gates(list(count, (index) => `{"name":"Gate${index}","configuration":"Maybe"}`));

export const nestedObjects = (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

export const nestedComment = (depth: number) => `a@b ${'('.repeat(depth)}${')'.repeat(depth)}`;
