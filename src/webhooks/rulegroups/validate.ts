import { MAX_MESSAGE_LENGTH } from '../../admission/response.js';
import { ADMIT, deny, type Verdict } from '../../admission/verdict.js';
import { quote, sortedByBytes } from '../../go/go-string.js';
import type { ResourceType } from '../../k8s/resource.js';
import { parsePrometheusDuration } from './duration.js';
import { expressionFault } from './promql/parser.js';
import { RegexChecker } from './regex/checker.js';
import { CLUSTER_RULE_GROUP, RULE_GROUP } from './resources.js';
import { decodeRuleGroup, type AlertRule, type RuleSelector } from './schema.js';
import { templateChecker } from './template/parser.js';

const MAX_RULES = 40;
// The API server takes no larger request, so this refuses only a caller that wants to keep the parsers busy.
const MAX_TEXT_MIB = 3;
const LABEL_NAME = /^[a-zA-Z_]\w*$/;

const isBadDuration = (text: string | null | undefined): boolean =>
  Boolean(text) && parsePrometheusDuration(text ?? '') === undefined;

function selectorFault(selector: RuleSelector, regexes: RegexChecker): string | undefined {
  if (!selector?.matcher) return undefined;
  const type = selector.matcher.type ?? '';
  if (type === '=' || type === '!=') return undefined;
  if (type !== '=~' && type !== '!~') return `unsupported match type [${type}]`;
  const { fault } = regexes.check(selector.matcher.value ?? '');
  return fault && `invalid matcher: ${fault}`;
}

function emptyExpressionFault(resource: ResourceType): string {
  const builder = resource === RULE_GROUP ? 'workload' : resource === CLUSTER_RULE_GROUP ? 'node' : undefined;
  const fields = builder ? `one of 'expr' and 'exprBuilder.${builder}'` : "'expr'";
  return `${fields} must be set for a ${resource.kind}`;
}

/** KubeSphere's own checks, of which only the first failure is reported. */
function firstFault(
  resource: ResourceType,
  interval: string | null | undefined,
  rules: readonly AlertRule[],
  regexes: RegexChecker,
): string | undefined {
  if (rules.length > MAX_RULES) {
    return `the rule group has ${rules.length} rules, exceeding the max count (${MAX_RULES})`;
  }
  for (const { clusterSelector, namespaceSelector } of rules) {
    const fault = selectorFault(clusterSelector, regexes) ?? selectorFault(namespaceSelector, regexes);
    if (fault) return fault;
  }
  if (isBadDuration(interval)) return `invalid 'interval': ${interval}`;
  for (const rule of rules) {
    if (!rule.alert) return "'alert' cannot be empty";
    if (rule.expr === '') return emptyExpressionFault(resource);
    if (isBadDuration(rule.for)) return `invalid 'for': ${rule.for}`;
  }
  return undefined;
}

/** Prometheus's checks of one rule, which are all reported. */
function* problemsOf(rule: AlertRule, regexes: RegexChecker): Generator<string> {
  const fault = typeof rule.expr === 'string' && expressionFault(rule.expr, regexes);
  if (fault) yield `could not parse expression: ${fault}`;

  const maps = Object.entries({ label: rule.labels ?? {}, annotation: rule.annotations ?? {} }).map(
    ([what, values]) => ({ what, values, keys: sortedByBytes(Object.keys(values)) }),
  );
  for (const { what, keys } of maps) {
    for (const key of keys) {
      if (!LABEL_NAME.test(key) || (what === 'label' && key === '__name__'))
        yield `invalid ${what} name: ${key}`;
    }
  }
  const templateFault = templateChecker(`__alert_${rule.alert}`);
  for (const { what, keys, values } of maps) {
    for (const key of keys) {
      const valueFault = templateFault(values[key] ?? '');
      if (valueFault) yield `${what} ${quote(key)}: ${valueFault}`;
    }
  }
}

function allProblems(name: string, rules: readonly AlertRule[], regexes: RegexChecker): string {
  let problems = name ? '' : ' Groupname must not be empty';
  for (const [index, rule] of rules.entries()) {
    for (const problem of problemsOf(rule, regexes)) {
      problems += ` group ${quote(name)}, rule ${index + 1}, ${quote(rule.alert ?? '')}: ${problem}`;
      // The reply is cut here, so further problems would only cost time.
      if (problems.length > MAX_MESSAGE_LENGTH) return problems.slice(1);
    }
  }
  return problems.slice(1);
}

function textLengthOf({ expr, labels, annotations, clusterSelector, namespaceSelector }: AlertRule): number {
  const matchers = [clusterSelector?.matcher?.value, namespaceSelector?.matcher?.value];
  const texts = [expr, ...matchers, ...Object.values(labels ?? {}), ...Object.values(annotations ?? {})];
  return texts.reduce<number>((sum, text) => sum + (typeof text === 'string' ? text.length : 0), 0);
}

export function validateRuleGroup(resource: ResourceType, object: unknown): Verdict {
  const { metadata, spec } = decodeRuleGroup(resource, object);
  const rules = (spec?.rules ?? []).map((rule) => rule ?? {});
  if (rules.reduce((sum, rule) => sum + textLengthOf(rule), 0) > MAX_TEXT_MIB * 2 ** 20) {
    return deny(
      413,
      `the expressions, labels and annotations are over the limit of ${MAX_TEXT_MIB} MiB in all`,
    );
  }
  const regexes = new RegexChecker();
  const fault = firstFault(resource, spec?.interval, rules, regexes);
  if (fault) return deny(403, fault);
  const problems = allProblems(metadata?.name ?? '', rules, regexes);
  if (problems) return deny(403, `invalid rules: [${problems}]`);

  const warnings = rules.flatMap(({ expr }, index) =>
    expr == null ? `spec.rules[${index}] has no expr, which KubeSphere reads as the number 0` : [],
  );
  return warnings.length ? { allowed: true, warnings } : ADMIT;
}
