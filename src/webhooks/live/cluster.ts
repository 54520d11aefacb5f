import type { CacheStatus } from '../../kube-client/informer.js';
import type { ClusterView, FamilyState, ObjectReader, RuleSettings } from '../cluster-view.js';
import { FAMILIES, webhooksOf, type FamilyName } from '../index.js';
import { keepFlowSchema } from './flow-schema.js';
import type { LiveContext, LivePart } from './part.js';

/** A real cluster, watched only as far as the families in use need. */
export class LiveCluster implements ClusterView {
  readonly objects: ObjectReader;
  private readonly parts = new Map<FamilyState<object>, LivePart>();
  private flowSchema: AbortController | undefined;

  constructor(
    private readonly context: LiveContext,
    settings: RuleSettings,
  ) {
    const { client } = context;
    this.objects = {
      list: (type, { signal }) => client.list(type, {}, { signal }),
      get: (type, name, { signal }) => client.get(type, name, undefined, { signal }),
    };
    for (const { state } of FAMILIES) if (state) this.parts.set(state, state.live(context, settings));
  }

  stateOf<State extends object>(state: FamilyState<State>): State {
    return this.parts.get(state) as State;
  }

  /**
   * Watches what these families need, and nothing else. `namespacesOf` gives the namespaces in which a
   * family's original server runs, as far as its webhook configurations show.
   */
  follow(names: readonly FamilyName[], namespacesOf?: (name: FamilyName) => readonly string[]): void {
    for (const { name, state } of FAMILIES) {
      const part = state && this.parts.get(state);
      if (namespacesOf) part?.lookIn?.(namespacesOf(name));
      part?.setActive(names.includes(name));
    }
    // Only a webhook with side effects writes to the API server while its caller waits.
    if (!webhooksOf(names).some(({ sideEffects }) => sideEffects !== 'None')) {
      this.flowSchema?.abort();
      this.flowSchema = undefined;
    } else if (!this.flowSchema) {
      this.flowSchema = new AbortController();
      void keepFlowSchema(this.context, this.flowSchema.signal);
    }
  }

  /** Why a cache that is running has not synced, if one has not. */
  get unsyncedReason(): string | undefined {
    return this.caches().find((cache) => cache.unsyncedReason)?.unsyncedReason;
  }

  caches(): CacheStatus[] {
    return [...this.parts.values()].flatMap((part) => part.caches());
  }
}
