import type { KubeObject } from '../../k8s/resource.js';
import { annotated } from '../../registration/configurations.js';
import { isAddress, type WebhookAddress } from '../../registration/webhook-address.js';

const STAND_DOWN = 'ks-admission/stand-down';
const TARGET = 'ks-admission/target';
const ROTATE = 'ks-admission/rotate';

/** What the Secret says besides its CAs. These are annotations, which kubectl and any release can set. */
export interface Intent {
  readonly standDown: boolean;
  /** The address that our webhooks call. It is set once the probe has proved it. */
  readonly target?: WebhookAddress;
  /** A rotation that has been asked for, and not yet begun. */
  readonly rotate?: 'now' | 'leaked';
}

export function intentOf({ metadata: { annotations = {} } }: KubeObject): Intent {
  const { [TARGET]: target = '', [ROTATE]: rotate } = annotations;
  return {
    standDown: annotations[STAND_DOWN] === 'true',
    target: isAddress(target) ? target : undefined,
    rotate: rotate === undefined || rotate === 'leaked' ? rotate : 'now',
  };
}

export function withIntent<T extends KubeObject>(secret: T, intent: Intent): T {
  return annotated(secret, {
    [STAND_DOWN]: intent.standDown ? 'true' : undefined,
    [TARGET]: intent.target,
    [ROTATE]: intent.rotate,
  });
}
