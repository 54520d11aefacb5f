// The functions and aggregations of Prometheus 2.42.

export type ValueType = 'scalar' | 'string' | 'instant vector' | 'range vector';

export interface Signature {
  readonly parameters: readonly ValueType[];
  readonly minArguments: number;
  /** Arguments beyond `parameters` have the type of its last one. */
  readonly maxArguments: number;
  readonly result: ValueType;
}

const [SCALAR, STRING, VECTOR, RANGE] = ['scalar', 'string', 'instant vector', 'range vector'] as const;

function define(
  names: string,
  parameters: ValueType[],
  special: Partial<Signature> = {},
): [string, Signature][] {
  const count = parameters.length;
  const signature = { parameters, minArguments: count, maxArguments: count, result: VECTOR, ...special };
  return names.split(/\s+/).map((name) => [name, signature]);
}

export const FUNCTIONS: ReadonlyMap<string, Signature> = new Map([
  ...define(
    `abs absent acos acosh asin asinh atan atanh ceil cos cosh deg exp floor histogram_count histogram_sum
     ln log10 log2 rad sgn sin sinh sort sort_desc sqrt tan tanh timestamp`,
    [VECTOR],
  ),
  ...define(
    `absent_over_time avg_over_time changes count_over_time delta deriv idelta increase irate last_over_time
     max_over_time min_over_time present_over_time rate resets stddev_over_time stdvar_over_time sum_over_time`,
    [RANGE],
  ),
  ...define('day_of_month day_of_week day_of_year days_in_month hour minute month year', [VECTOR], {
    minArguments: 0,
  }),
  ...define('clamp_max clamp_min', [VECTOR, SCALAR]),
  ...define('round', [VECTOR, SCALAR], { minArguments: 1 }),
  ...define('clamp', [VECTOR, SCALAR, SCALAR]),
  ...define('histogram_quantile', [SCALAR, VECTOR]),
  ...define('histogram_fraction', [SCALAR, SCALAR, VECTOR]),
  ...define('predict_linear', [RANGE, SCALAR]),
  ...define('holt_winters', [RANGE, SCALAR, SCALAR]),
  ...define('quantile_over_time', [SCALAR, RANGE]),
  ...define('label_replace', [VECTOR, STRING, STRING, STRING, STRING]),
  ...define('label_join', [VECTOR, STRING, STRING], { maxArguments: Infinity }),
  ...define('vector', [SCALAR]),
  ...define('scalar', [VECTOR], { result: SCALAR }),
  ...define('pi time', [], { result: SCALAR }),
]);

/** These are keywords, so unlike functions they may be written in any letter case. */
export const AGGREGATIONS: ReadonlyMap<string, Signature> = new Map([
  ...define('sum avg count min max group stddev stdvar', [VECTOR]),
  ...define('topk bottomk quantile', [SCALAR, VECTOR]),
  ...define('count_values', [STRING, VECTOR]),
]);
