import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isJsonObject } from '../../../k8s/json.js';
import type { AdmissionCase, StateObject } from '../cases.js';
import { familyOf } from '../check.js';
import { reviewFor } from '../admission-review.js';
import { Mismatch } from '../compare.js';
import { post, type ServerUnderTest } from '../server-under-test.js';
import { markerFor } from './markers.js';
import { describe, Unavailable, type OwnedObjects } from './owned-objects.js';
import { poll } from './poll.js';

/** How long to wait for the server's cache when no marker can show that it is current. */
const UNMARKED_WAIT_MS = 1000;
const SHORT_RETRY_MS = 500;

const isNamespace = ({ apiVersion, kind }: StateObject): boolean =>
  apiVersion === 'v1' && kind === 'Namespace';
const isNativeQuota = ({ apiVersion, kind }: StateObject): boolean =>
  apiVersion === 'v1' && kind === 'ResourceQuota';

/** Whether the request itself carries this object, as its `oldObject`. */
function isOldObject({ oldObject }: AdmissionCase, { kind, metadata }: StateObject): boolean {
  const old = isJsonObject(oldObject?.metadata) ? oldObject.metadata : {};
  return oldObject?.kind === kind && old.name === metadata.name && old.namespace === metadata.namespace;
}

function inOrderOfCreation(subject: AdmissionCase): StateObject[] {
  const rank = (object: StateObject): number =>
    isNamespace(object) ? 0 : isOldObject(subject, object) ? 2 : 1;
  return subject.cluster.toSorted((a, b) => rank(a) - rank(b));
}

/** Brings the cluster, and the server's view of it, into the state that a case needs. */
export class CaseStage {
  /** Paths whose server never showed a marker. Waiting again would only make a failed run long. */
  private readonly unfollowedPaths = new Map<string, Mismatch>();
  private readonly timeoutMs: number;
  private retryMs: number;
  /** The webhook path that is known to have seen the current state. */
  private seenBy: string | undefined;

  constructor(
    private readonly objects: OwnedObjects,
    private readonly target: ServerUnderTest,
    private readonly signal: AbortSignal,
  ) {
    this.retryMs = this.timeoutMs = target.options.timeoutMs;
  }

  /** Throws Unavailable when the cluster refuses, and Mismatch when the server does not follow. May give a note. */
  async arrange(subject: AdmissionCase): Promise<string | undefined> {
    const failure = this.unfollowedPaths.get(subject.path);
    if (failure) throw failure;

    const wanted = inOrderOfCreation(subject);
    const firstStale = this.objects.all.findIndex(
      ({ source }, index) => !isDeepStrictEqual(source, wanted[index]),
    );
    if (firstStale >= 0) {
      this.seenBy = undefined;
      await this.objects.keepOnly(firstStale);
    }
    let note: string | undefined;
    for (const object of wanted.slice(this.objects.all.length)) {
      this.seenBy = undefined;
      if (isOldObject(subject, object)) note = await this.createOldObject(subject, object);
      else await this.create(object);
    }
    await this.untilSeen(subject);
    return note;
  }

  /** A webhook may deny an object because it still sees the last case's, so a denial is tried again. */
  private async create(object: StateObject, retryMs = this.retryMs): Promise<void> {
    let denial: unknown;
    const isCreated = async (): Promise<boolean> => {
      try {
        await this.objects.create(object);
        return true;
      } catch (error) {
        if (!(error instanceof Unavailable && error.deniedByWebhook)) throw error;
        denial = error;
        return false;
      }
    };
    if (await poll(retryMs, isCreated, this.signal)) return;
    if (retryMs === this.timeoutMs) this.retryMs = SHORT_RETRY_MS;
    throw denial;
  }

  /** Some cases update an object that a registered webhook would never let in, such as a User with a malformed e-mail address. */
  private async createOldObject(subject: AdmissionCase, object: StateObject): Promise<string | undefined> {
    const isDenied = (retryMs: number): Promise<boolean> =>
      this.create(object, retryMs).then(
        () => false,
        (error: unknown) => {
          if (error instanceof Unavailable && error.deniedByWebhook) return true;
          throw error;
        },
      );
    if (!(await isDenied(0))) return undefined;
    await this.untilSeen(subject);
    if (await isDenied(SHORT_RETRY_MS)) {
      return `a registered webhook will not store ${describe(object)}, so only the request's oldObject held it`;
    }
    this.seenBy = undefined;
    return undefined;
  }

  private async untilSeen(subject: AdmissionCase): Promise<void> {
    if (this.seenBy === subject.path) return;
    const id = randomBytes(6).toString('hex');
    const count = this.objects.all.length;
    const namespace = this.objects.all.findLast(({ source }) => isNamespace(source));
    const marker = markerFor(familyOf(subject), id, namespace);
    if (!marker || subject.cluster.some(isNativeQuota)) await sleep(UNMARKED_WAIT_MS);
    if (marker) {
      await this.create(marker.object);
      await this.untilAnswer(
        subject.path,
        marker.trigger,
        (text) => text.includes(id),
        `a new ${marker.object.kind}`,
      );
      await this.objects.keepOnly(count);
      await this.untilAnswer(
        subject.path,
        marker.trigger,
        (text) => !text.includes(id),
        `a deleted ${marker.object.kind}`,
      );
    }
    this.seenBy = subject.path;
  }

  private async untilAnswer(
    path: string,
    object: StateObject,
    isCurrent: (text: string) => boolean,
    change: string,
  ): Promise<void> {
    const ask = async (): Promise<boolean> => {
      const reply = await this.target.send(post(path, reviewFor({ operation: 'CREATE', object })));
      return 'text' in reply && isCurrent(reply.text);
    };
    if (await poll(this.timeoutMs, ask, this.signal)) return;
    const failure = new Mismatch(
      `the server's answers did not reflect ${change} within ${this.timeoutMs / 1000} s; does it read the cluster of --kubeconfig?`,
    );
    this.unfollowedPaths.set(path, failure);
    throw failure;
  }
}
