// Each line of a fixture is an input and the answer that Go 1.16.10's standard library gave.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { OUR_ANSWER } from '../support/go-answers.js';

for (const [name, answerTo] of Object.entries(OUR_ANSWER)) {
  t.test(name, async (t) => {
    const fixture = readFileSync(new URL(`../fixtures/go-1.16/${name}.jsonl`, import.meta.url), 'utf8');
    for (const line of fixture.trim().split('\n')) {
      const [input, answer] = JSON.parse(line);
      t.strictSame(answerTo(input), answer, line.slice(0, 80));
    }
  });
}
