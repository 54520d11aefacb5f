import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { Batches } from '../../../../src/webhooks/quota/live/batches.js';
import { limitConcurrency, SharedReads } from '../../../../src/webhooks/live/concurrency.js';
import { check } from '../../../support/property.js';

/** A step is a new call, or the end of the nth piece of work that is running. */
const stepsOf = <T>(call: fc.Arbitrary<T>) =>
  fc.array(fc.oneof(call, fc.nat(3)), { maxLength: 40, size: 'max' });

async function play<T>(
  steps: (T | number)[],
  running: (() => void)[],
  call: (step: T, index: number) => void,
) {
  for (const [index, step] of steps.entries()) {
    if (typeof step === 'number') running.splice(step % running.length, 1)[0]?.();
    else call(step, index);
    await tick();
  }
  for (; running.length; await tick()) running.shift()!();
}

const batchesProperty = fc.asyncProperty(
  stepsOf(fc.subarray(['a', 'b', 'c'], { minLength: 1 })),
  async (steps) => {
    const running: (() => void)[] = [];
    const held = new Set<string>();
    const unstarted = new Map<number, string[]>();
    let sound = true;
    const batches = new Batches<number>(async (keys, jobs) => {
      sound &&= keys.every((key) => !held.has(key)) && jobs.every((job) => unstarted.delete(job));
      const overtaken = [...unstarted].filter(
        ([job, its]) => job < jobs[0] && its.some((key) => keys.includes(key)),
      );
      sound &&= !overtaken.length;
      for (const key of keys) held.add(key);
      await new Promise<void>((resolve) => running.push(resolve));
      for (const key of keys) held.delete(key);
    });
    await play(steps, running, (keys, job) => {
      unstarted.set(job, keys);
      batches.add(keys, job);
    });
    return sound && !unstarted.size;
  },
);

const readsProperty = fc.asyncProperty(stepsOf(fc.constantFrom('a', 'b')), async (steps) => {
  const running: (() => void)[] = [];
  const loading = new Set<string>();
  const answers: Promise<boolean>[] = [];
  let [now, overlapped] = [0, false];
  const reads = new SharedReads(async (key) => {
    const result = { key, startedAt: now };
    overlapped ||= loading.has(key);
    loading.add(key);
    await new Promise<void>((resolve) => running.push(resolve));
    loading.delete(key);
    if (result.startedAt % 3 === 0) throw result;
    return result;
  });
  await play(steps, running, (key, index) => {
    now = index;
    const isFresh = (result) => result.key === key && result.startedAt >= index;
    answers.push(reads.read(key).then(isFresh, isFresh));
  });
  return (await Promise.all(answers)).every(Boolean) && !overlapped;
});

const limitProperty = fc.asyncProperty(stepsOf(fc.constantFrom('call', 'call', 'abort')), async (steps) => {
  const running: (() => void)[] = [];
  const inTurn = limitConcurrency(2);
  const calls: Promise<unknown>[] = [];
  const started: number[] = [];
  let [most, latest] = [0, new AbortController()];
  await play(steps, running, (step, index) => {
    if (step === 'abort') return latest.abort();
    const { signal } = (latest = new AbortController());
    const call = () => {
      started.push(index);
      return new Promise<void>((resolve) => (most = Math.max(most, running.push(resolve))));
    };
    calls.push(
      inTurn(call, signal).then(
        () => true,
        () => signal.aborted,
      ),
    );
  });
  return (
    (await Promise.all(calls)).every(Boolean) &&
    most <= 2 &&
    started.every((index, at) => !at || started[at - 1] < index)
  );
});

t.test('under any order of events', async (t) => {
  await check(t, 'each job runs once, alone on its keys, and no batch overtakes another', batchesProperty);
  await check(t, 'a shared read, even a failed one, began no earlier than the call', readsProperty);
  await check(t, 'limited calls run in order, and each one runs or is aborted', limitProperty);
});
