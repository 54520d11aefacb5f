import type { KubeObject } from '../../../k8s/resource.js';
import type { Store } from '../../../kube-client/informer.js';
import { AddressIndex } from '../address-index.js';
import { addressOf } from '../address.js';
import type { ClaimBook } from './claim-book.js';
import { Sightings } from './sightings.js';

/** What the list and watch of Users have shown. */
export class UserCache implements Store<KubeObject> {
  index = new AddressIndex();
  readonly sightings = new Sightings();

  constructor(
    private readonly book: ClaimBook,
    private readonly onDelete: () => void,
  ) {}

  rebuild(): ReturnType<Store<KubeObject>['rebuild']> {
    const next = new AddressIndex();
    const claimants = new Set(this.book.values().flatMap(({ holds }) => holds.map(({ uid }) => uid)));
    return {
      add: (user) => {
        next.set(user.metadata.name, addressOf(user));
        if (claimants.has(user.metadata.uid)) this.sightings.note(user.metadata.uid, 'stored');
      },
      commit: () => (this.index = next),
    };
  }

  put(user: KubeObject): void {
    if (this.index.set(user.metadata.name, addressOf(user))) this.sightings.note(user.metadata.uid, 'stored');
  }

  remove({ metadata }: KubeObject): void {
    this.index.set(metadata.name, '');
    this.sightings.note(metadata.uid, 'deleted');
    this.onDelete();
  }
}
