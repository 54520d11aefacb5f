import { deepStrictEqual } from 'node:assert';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import t from 'tap';
import { watch } from '../../src/kube-client/watch.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { check } from '../support/property.js';

async function eventsIn(body: Buffer, chunkSize: number) {
  const stream = new Readable({ highWaterMark: 1, read: () => setImmediate(sendChunk) });
  let sent = 0;
  const sendChunk = () => stream.push(sent < body.length ? body.subarray(sent, (sent += chunkSize)) : null);
  const client: any = {
    exchange: (_method: string, _path: string, _options: object, read: any) => read(stream),
  };
  const events: unknown[] = [];
  const options = { resourceVersion: '1', seconds: 1, signal: new AbortController().signal };
  await watch(client, USER, options, (event) => events.push(event));
  return events;
}

const encode = (events: object[]) =>
  Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));

t.test('a watch', async (t) => {
  await check(
    t,
    'gives the same events wherever the stream is cut, even inside a character',
    fc.asyncProperty(
      fc.array(fc.string({ unit: 'binary' })),
      fc.integer({ min: 1, max: 200 }),
      async (names, chunkSize) => {
        const events = names.map((name) => ({ type: 'ADDED', object: { metadata: { name } } }));
        deepStrictEqual(await eventsIn(encode(events), chunkSize), events);
      },
    ),
    100,
  );
  const gone = encode([{ type: 'ERROR', object: { code: 410, message: 'too old' } }]);
  await t.rejects(eventsIn(gone, 7), { status: 410, message: 'too old' });
  await t.rejects(eventsIn(gone.subarray(0, 20), 7), /in the middle of an event/);
});
