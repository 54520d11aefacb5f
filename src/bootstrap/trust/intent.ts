import type { KubeObject } from '../../k8s/resource.js';
import { isTarget, type WebhookAddress } from '../../registration/webhook-address.js';

const STAND_DOWN = 'ks-admission/stand-down';
const TARGET = 'ks-admission/target';
const ROTATE = 'ks-admission/rotate';

/** What the Secret says besides its CAs. These are annotations, which kubectl and any release can set. */
export interface Intent {
  readonly standDown: boolean;
  /** Where the real entries point. It is set once the probe has proved that target. */
  readonly target?: WebhookAddress;
  /** A rotation that has been asked for, and not yet begun. */
  readonly rotate?: 'now' | 'leaked';
}

export function intentOf({ metadata: { annotations = {} } }: KubeObject): Intent {
  const { [TARGET]: target = '', [ROTATE]: rotate } = annotations;
  return {
    standDown: annotations[STAND_DOWN] === 'true',
    target: isTarget(target) ? target : undefined,
    rotate: rotate === undefined || rotate === 'leaked' ? rotate : 'now',
  };
}

export function withIntent<T extends KubeObject>(secret: T, intent: Intent): T {
  const ours = {
    [STAND_DOWN]: intent.standDown ? 'true' : undefined,
    [TARGET]: intent.target,
    [ROTATE]: intent.rotate,
  };
  const entries = Object.entries({ ...secret.metadata.annotations, ...ours }).filter(
    ([, value]) => value !== undefined,
  );
  return { ...secret, metadata: { ...secret.metadata, annotations: Object.fromEntries(entries) } };
}
