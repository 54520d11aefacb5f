import * as z from 'zod';
import { listOf, struct, text } from '../../k8s/decode.js';
import { isLabelValue } from '../../k8s/dns-name.js';
import type { PodDemand } from './pod.js';

export interface QuotaScope {
  readonly name: string;
  readonly operator: string;
  readonly values: readonly string[];
}

const texts = listOf(z.string());
const expression = z.object({ scopeName: text, operator: text, values: texts });

export const scopesSchema = struct({
  scopes: texts,
  scopeSelector: struct({ matchExpressions: listOf(expression) }),
}).transform((spec): QuotaScope[] => [
  ...(spec?.scopes ?? []).map((name) => ({ name, operator: 'Exists', values: [] })),
  ...(spec?.scopeSelector?.matchExpressions ?? []).map(({ scopeName, operator, values }) => ({
    name: scopeName ?? '',
    operator: operator ?? '',
    values: values ?? [],
  })),
]);

/** Why the expression cannot be evaluated, if it cannot. Only PriorityClass looks at its operator. */
export function scopeProblem({ name, operator, values }: QuotaScope): string | undefined {
  if (name !== 'PriorityClass') return undefined;
  if (operator === 'Exists' || operator === 'DoesNotExist') {
    return values.length ? `PriorityClass ${operator} takes no values` : undefined;
  }
  if (operator !== 'In' && operator !== 'NotIn')
    return `"${operator}" is not a valid scope selector operator`;
  if (!values.length) return `PriorityClass ${operator} needs at least one value`;
  const invalid = values.find((value) => !isLabelValue(value));
  return invalid && `PriorityClass value "${invalid}" is not a valid label value`;
}

function priorityClassHolds({ operator, values }: QuotaScope, priorityClass: string): boolean {
  if (operator === 'Exists') return priorityClass !== '';
  if (operator === 'DoesNotExist') return priorityClass === '';
  return (priorityClass !== '' && values.includes(priorityClass)) === (operator === 'In');
}

export function scopeHolds(scope: QuotaScope, pod: PodDemand): boolean {
  if (scope.name === 'Terminating') return pod.terminating;
  if (scope.name === 'NotTerminating') return !pod.terminating;
  if (scope.name === 'BestEffort') return pod.bestEffort;
  if (scope.name === 'NotBestEffort') return !pod.bestEffort;
  return scope.name === 'PriorityClass' && priorityClassHolds(scope, pod.priorityClass);
}
