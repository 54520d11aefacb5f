import * as z from 'zod';
import type { Abortable, AdmissionRequest } from '../../admission/request.js';
import { ADMIT, deny, NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { decode, decodeObject, struct, text } from '../../k8s/decode.js';
import { NAMESPACE, type KubeObject, type Namespace } from '../../k8s/resource.js';
import { messageOf } from '../../output/errors.js';
import type { ObjectReader } from '../cluster-view.js';
import { ACCESSOR, selectorSchema, selects } from './accessor.js';

const WORKSPACE_LABEL = 'kubesphere.io/workspace';

const pvcSchema = z.object({
  metadata: struct({ name: text, namespace: text }),
  spec: struct({ storageClassName: text }),
});
const rulesSchema = z.object({ namespaceSelector: selectorSchema, workspaceSelector: selectorSchema });

interface Pvc {
  readonly name: string;
  readonly namespace: string;
  readonly storageClass: string;
}

type AccessorRules = z.output<typeof rulesSchema>;
type Accessor = KubeObject & { spec?: { storageClassName?: unknown } };

export function reviewVolumeClaim(
  request: AdmissionRequest,
  objects: ObjectReader,
): Verdict | Promise<Verdict> {
  if (request.operation !== 'CREATE') return NOT_JUDGED;
  const { metadata, spec } = decodeObject(pvcSchema, request.object);
  if (spec?.storageClassName == null) return ADMIT;
  const pvc = {
    name: metadata?.name ?? '',
    namespace: metadata?.namespace || request.namespace,
    storageClass: spec.storageClassName,
  };
  return checkAccess(pvc, objects, request).catch((error) => deny(400, messageOf(error)));
}

async function checkAccess(pvc: Pvc, objects: ObjectReader, request: Abortable): Promise<Verdict> {
  const stored: Accessor[] = await objects.list(ACCESSOR, request);
  const accessors = stored
    .filter(({ spec }) => (spec?.storageClassName ?? '') === pvc.storageClass)
    .map(rulesOf);
  if (!accessors.length) return ADMIT;
  const namespace = await objects.get(NAMESPACE, pvc.namespace, request);
  if (!namespace) return deny(400, `namespaces "${pvc.namespace}" not found`);
  const place = accessors.map((rules) => excludedPlace(rules, namespace)).find(Boolean);
  if (!place) return ADMIT;
  // This is the original's text, including the space at its end.
  const refused = `CREATE persistentVolumeClaim ${pvc.name} in the ${place} `;
  return deny(400, `The storageClass: ${pvc.storageClass} does not allowed ${refused}`);
}

function rulesOf({ metadata, spec }: Accessor): AccessorRules {
  try {
    return decode(rulesSchema, spec ?? {}, 'spec');
  } catch (error) {
    throw new Error(`Accessor ${metadata.name} cannot be read: ${messageOf(error)}`, { cause: error });
  }
}

/** Names the namespace or its workspace, if the Accessor keeps the storage class from it. */
function excludedPlace(rules: AccessorRules, { metadata, status }: Namespace): string | undefined {
  const labels = new Map(Object.entries(metadata.labels ?? {}));
  const namespace = { name: metadata.name, phase: status?.phase ?? '', labels };
  if (!selects(rules.namespaceSelector, namespace)) return `namespace: ${namespace.name}`;
  const name = labels.get(WORKSPACE_LABEL);
  if (name === undefined) return undefined;
  // The namespace's labels stand for the workspace's, as in the original: existing Accessors may rely on it.
  const workspace = { name, phase: undefined, labels };
  return selects(rules.workspaceSelector, workspace) ? undefined : `workspace: ${name}`;
}
