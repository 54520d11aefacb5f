import { apiVersionOf, type KubeObject } from '../../k8s/resource.js';
import { USER } from './resources.js';
import { AddressIndex, addressOf } from './address.js';
import {
  FREE,
  TAKEN,
  type AddressWrite,
  type Availability,
  type EmailMatch,
  type UserDirectory,
} from './directory.js';

/** The Users among objects in memory. A review stores nothing here, so it reserves nothing. */
export class OfflineUsers implements UserDirectory {
  private readonly index = new AddressIndex();
  private unnamed = 0;

  constructor(readonly match: EmailMatch) {}

  put(object: KubeObject): void {
    if (object.kind !== USER.kind || object.apiVersion !== apiVersionOf(USER)) return;
    // Each User with only a generateName is a user of its own.
    this.index.set(object.metadata.name || `/${this.unnamed++}`, addressOf(object));
  }

  isShared(user: string, address: string, match: EmailMatch): boolean {
    return this.index.hasRival(user, address, match);
  }

  reserve({ user, address }: AddressWrite): Availability {
    return this.isShared(user, address, this.match) ? TAKEN : FREE;
  }
}
