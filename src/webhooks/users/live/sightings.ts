import { MAX_CLAIMS } from './limits.js';

/** The uids of the users most recently seen stored or deleted. To forget one only delays a claim's release. */
export class Sightings {
  private readonly deleted = new Map<string, boolean>();

  note(uid: string | undefined, state: 'stored' | 'deleted'): void {
    if (!uid || this.wasDeleted(uid)) return;
    this.deleted.set(uid, state === 'deleted');
    if (this.deleted.size > MAX_CLAIMS) this.deleted.delete(this.deleted.keys().next().value ?? '');
  }

  wasStored(uid = ''): boolean {
    return this.deleted.has(uid);
  }

  wasDeleted(uid = ''): boolean {
    return this.deleted.get(uid) === true;
  }
}
