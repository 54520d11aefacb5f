import * as z from 'zod';
import { listOf, struct, text } from '../../k8s/decode.js';
import { clusterScoped } from '../../k8s/resource.js';

export const ACCESSOR = {
  ...clusterScoped('storage.kubesphere.io/v1alpha1', 'Accessor', 'accessors'),
  statusSubresource: true,
};

const comparison = { operator: text, values: listOf(z.string()) };

export const selectorSchema = struct({
  fieldSelector: listOf(z.object({ fieldExpressions: listOf(z.object({ field: text, ...comparison })) })),
  labelSelector: listOf(z.object({ matchExpressions: listOf(z.object({ key: text, ...comparison })) })),
});

type AccessorSelector = z.output<typeof selectorSchema>;

/** A namespace or a workspace, as a selector sees it. */
interface SelectorSubject {
  readonly name: string;
  /** Undefined for a workspace, which passes every `Status` expression. */
  readonly phase: string | undefined;
  readonly labels: ReadonlyMap<string, string>;
}

interface SelectorExpression {
  readonly operator?: string | null;
  readonly values?: readonly string[] | null;
}

function holds({ operator, values }: SelectorExpression, value: string | undefined): boolean {
  if (value === undefined || (operator !== 'In' && operator !== 'NotIn')) return true;
  return (values ?? []).includes(value) === (operator === 'In');
}

function anyPasses<Group>(groups: Group[] | null | undefined, passes: (group: Group) => boolean): boolean {
  return !groups?.length || groups.some(passes);
}

function fieldOf({ name, phase }: SelectorSubject, field: string | null | undefined): string | undefined {
  if (field === 'Name') return name;
  return field === 'Status' ? phase : '';
}

/** In each of the two lists, some group must pass with all its expressions. */
export function selects(selector: AccessorSelector, subject: SelectorSubject): boolean {
  return (
    anyPasses(selector?.fieldSelector, ({ fieldExpressions }) =>
      (fieldExpressions ?? []).every((rule) => holds(rule, fieldOf(subject, rule.field))),
    ) &&
    anyPasses(selector?.labelSelector, ({ matchExpressions }) =>
      (matchExpressions ?? []).every((rule) => holds(rule, subject.labels.get(rule.key ?? '') ?? '')),
    )
  );
}
