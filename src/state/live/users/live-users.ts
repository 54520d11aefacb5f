import type { KubeObject } from '../../../formats/resource.js';
import { Mirror, type CacheStatus } from '../../../kube/mirror.js';
import { USER } from '../../../webhooks/resources.js';
import { AddressIndex } from '../../../webhooks/users/address-index.js';
import { addressOf } from '../../../webhooks/users/address.js';
import {
  FREE,
  TAKEN,
  type AddressWrite,
  type Availability,
  type EmailMatch,
  type UserDirectory,
} from '../../../webhooks/users/directory.js';
import type { LiveContext, LivePart } from '../part.js';
import { MAX_INDEX_AGE_MS, PATIENCE_MS } from './limits.js';

export class LiveUsers implements UserDirectory, LivePart {
  private index = new AddressIndex();
  private mirror: Mirror | undefined;

  constructor(
    private readonly context: LiveContext,
    readonly match: EmailMatch,
  ) {}

  setActive(active: boolean): void {
    if (active === Boolean(this.mirror)) return;
    this.mirror?.stop();
    const store = {
      rebuild: () => {
        const next = new AddressIndex();
        return {
          add: (user: KubeObject) => next.set(user.metadata.name, addressOf(user)),
          commit: () => (this.index = next),
        };
      },
      put: (user: KubeObject) => this.index.set(user.metadata.name, addressOf(user)),
      remove: (user: KubeObject) => this.index.set(user.metadata.name, ''),
    };
    const { client, log } = this.context;
    this.mirror = active ? new Mirror(client, { type: USER, store, log }) : undefined;
    this.mirror?.start();
  }

  caches(): CacheStatus[] {
    return this.mirror ? [this.mirror] : [];
  }

  isShared(user: string, address: string, match: EmailMatch): boolean {
    return this.index.hasRival(user, address, match);
  }

  async reserve({ user, address }: AddressWrite): Promise<Availability> {
    const { mirror } = this;
    const current = mirror && !mirror.absent && mirror.ageMs <= MAX_INDEX_AGE_MS;
    if (!current && !(await mirror?.refresh(PATIENCE_MS)))
      return { is: 'unknown', cause: mirror?.failure ?? 'the index of users is out of date' };
    return this.isShared(user, address, this.match) ? TAKEN : FREE;
  }
}
