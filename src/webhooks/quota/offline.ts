import { ADMIT, type Verdict } from '../../admission/verdict.js';
import { NATIVE_QUOTA } from '../../k8s/builtin-resources.js';
import type { KubeObject } from '../../k8s/resource.js';
import { assess, type Assessment } from './assess.js';
import type { QuotaLedger } from './ledger.js';
import type { PodDemand } from './pod.js';
import { readNativeQuota, readWorkspaceQuota, selects } from './quota.js';
import type { Quota, WorkspaceQuota } from './quota.js';
import { withCharge } from './status.js';
import { WORKSPACE_QUOTA } from './resources.js';
import type { OfflineObjects } from '../offline/objects.js';

/** Each object is read once, however many Pods are judged against it. */
function memoized<T>(read: (object: KubeObject) => T): (object: KubeObject) => T {
  const known = new WeakMap<KubeObject, T>();
  return (object) => {
    const value = known.get(object) ?? read(object);
    known.set(object, value);
    return value;
  };
}

/** Charges go to a copy of the quota in memory, so that Pods count in the order in which they come. */
export class OfflineQuotas implements QuotaLedger {
  private readonly readWorkspace = memoized<WorkspaceQuota>(readWorkspaceQuota);
  private readonly readNative = memoized<Quota>(readNativeQuota);

  constructor(private readonly objects: OfflineObjects) {}

  preview(pod: PodDemand): Verdict {
    const assessment = this.assess(pod, this.selecting(pod.namespace));
    return assessment.allowed ? ADMIT : assessment;
  }

  charge(pod: PodDemand): Verdict {
    const selecting = this.selecting(pod.namespace);
    const assessment = this.assess(pod, selecting);
    if (!assessment.allowed) return assessment;
    for (const { quota, usage } of assessment.charges) {
      const object = selecting.get(quota);
      if (object) this.objects.put(withCharge(object, pod.namespace, usage));
    }
    return ADMIT;
  }

  private selecting(namespace: string): Map<Quota, KubeObject> {
    const labels = this.objects.namespace(namespace).metadata.labels ?? {};
    const objects = this.objects
      .all(WORKSPACE_QUOTA)
      .filter((each) => selects(this.readWorkspace(each), labels));
    return new Map(objects.map((object) => [this.readWorkspace(object), object]));
  }

  private assess(pod: PodDemand, selecting: Map<Quota, KubeObject>): Assessment {
    const native = this.objects.all(NATIVE_QUOTA, pod.namespace).map(this.readNative);
    return assess(pod, [...selecting.keys(), ...native]);
  }
}
