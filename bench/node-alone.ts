// Only the rows of bench/node.ts: npm run build && node scripts/run-ts.js bench/node-alone.ts
import { realNode } from './node.js';
import { Report } from './report.js';

const teardowns: (() => unknown)[] = [];
const report = new Report();
try {
  await realNode({ teardown: (action) => teardowns.unshift(action) }, report);
} finally {
  console.log(`${report}`);
  for (const action of teardowns) await action();
}
