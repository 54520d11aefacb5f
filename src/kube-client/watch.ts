import type { IncomingMessage } from 'node:http';
import type { KubeObject, ResourceType } from '../k8s/resource.js';
import { ApiError, type KubeClient, type Selection } from './client.js';
import { resourcePath } from './paths.js';

// A watch that is still open this long after its timeoutSeconds has a dead connection.
const GRACE_MS = 5000;
/** API Priority and Fairness may queue a request for 15 s before it answers or refuses it. */
export const QUEUE_TIMEOUT_MS = 20_000;

interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

interface ErrorEvent {
  readonly type: 'ERROR';
  readonly object: { readonly code?: number; readonly message?: string };
}

interface WatchOptions extends Selection {
  readonly resourceVersion: string;
  /** When the server is to end the watch. */
  readonly seconds: number;
  readonly signal: AbortSignal;
}

async function readEvents<T>(
  response: IncomingMessage,
  onEvent: (event: WatchEvent<T>) => void,
): Promise<void> {
  let partial = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = (chunk as string).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const event = JSON.parse(line) as WatchEvent<T> | ErrorEvent;
      if (event.type === 'ERROR')
        throw new ApiError(event.object.code ?? 500, event.object.message ?? 'watch failed');
      onEvent(event);
    }
  }
  if (partial) throw new Error('the watch ended in the middle of an event');
}

/** One watch request. It resolves when the server ends it in good order. */
export function watch<T extends KubeObject>(
  client: KubeClient,
  type: ResourceType,
  { namespace, labelSelector, fieldSelector, resourceVersion, seconds, signal }: WatchOptions,
  onEvent: (event: WatchEvent<T>) => void,
): Promise<void> {
  const query = {
    watch: true,
    allowWatchBookmarks: true,
    timeoutSeconds: seconds,
    resourceVersion,
    labelSelector,
    fieldSelector,
  };
  const options = { query, signal, timeoutMs: QUEUE_TIMEOUT_MS, bodyTimeoutMs: seconds * 1000 + GRACE_MS };
  return client.exchange('GET', resourcePath(type, { namespace }), options, (body) =>
    readEvents(body, onEvent),
  );
}
