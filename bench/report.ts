import type { Comparison } from './load.js';

export const whole = (value: number) => Math.round(value).toLocaleString('en-US');

const table = (head: string[], rows: string[][]) =>
  rows.length
    ? [[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')]
    : [];

/** The results, as Markdown. */
export class Report {
  private readonly loads: string[][] = [];
  private readonly others: string[][] = [];

  addLoad(review: string, figures: Comparison[]) {
    for (const { target, rate, p99Ms, cpuMicros, relativeRate, relativeP99 } of figures) {
      const cpu = Number.isNaN(cpuMicros) ? '' : `${whole(cpuMicros)} µs`;
      this.loads.push([
        review,
        target.name,
        whole(rate),
        relativeRate.toFixed(2),
        `${p99Ms.toFixed(1)} ms`,
        relativeP99.toFixed(1),
        cpu,
      ]);
    }
  }

  add(measure: string, result: string, target = '') {
    this.others.push([measure, result, target]);
  }

  toString() {
    return [
      ...table(
        [
          'Review',
          'Server',
          'Reviews a second',
          'Of bare (target ≥ 0.7)',
          'p99',
          'Times bare (target ≤ 2)',
          'CPU a review',
        ],
        this.loads,
      ),
      ...table(['Measure', 'Result', 'Target'], this.others),
    ].join('\n\n');
  }
}
