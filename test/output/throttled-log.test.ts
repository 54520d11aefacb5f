import t from 'tap';
import { ThrottledLog } from '../../src/output/throttled-log.js';
import { recordingLog } from '../server/fixtures.js';

t.test('a problem is logged once in each period, and at once when it returns', async (t) => {
  let now = 0;
  t.capture(performance, 'now', () => now);
  const { log, lines } = recordingLog();
  const throttled = new ThrottledLog(log, 1000);
  const logged = (...keys: string[]) => {
    for (const key of keys) throttled.warn(key, {}, key);
    return lines.splice(0).map(({ msg }) => msg);
  };

  t.same(logged('a', 'a', 'b'), ['a', 'b']);
  now = 999;
  t.same(logged('a'), []);
  now = 1000;
  t.same(logged('a', 'a', 'b'), ['a', 'b']);
  t.equal(throttled.clear(['a', 'b']), false);
  t.equal(throttled.clear(['a']), true);
  t.same(logged('a', 'b'), ['b']);

  logged(...Array.from({ length: 1000 }, (_, index) => `error ${index}`));
  t.same(logged('a', 'error 999'), ['a'], 'it remembers only the latest keys');
});
