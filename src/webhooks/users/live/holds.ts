// The rules for the holds of one claim.
import type { EmailMatch } from '../directory.js';
import { ANY_ADDRESS, digestOf, type Hold } from './claim.js';
import { MAX_HOLDS_PER_USER } from './limits.js';

/** A User, as a read from the API server has just shown it. */
export interface StoredUser {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly address: string;
}

function isSameUser(hold: Hold, mine: Hold): boolean {
  if (mine.user) return hold.user === mine.user;
  return hold.token === mine.token || (mine.uid !== undefined && hold.uid === mine.uid);
}

export function blocks(hold: Hold, mine: Hold, match: EmailMatch): boolean {
  if (hold.address === ANY_ADDRESS) return true;
  return !isSameUser(hold, mine) && (match === 'mailbox' || hold.address === mine.address);
}

/**
 * Whether the hold's write can no longer be stored, and its user does not have the address. While the user has
 * it, the hold stays: it is all that stops a replica whose index lags.
 *
 * @param seenStored Whether the hold's uid had been seen stored before `user` was read.
 */
export function isSpent(hold: Hold, user: StoredUser | undefined, seenStored: boolean): boolean {
  if (hold.uid === undefined) return false;
  if (user?.uid !== hold.uid) return seenStored || hold.replaces !== undefined;
  return user.resourceVersion !== hold.replaces && digestOf(user.address) !== hold.address;
}

/** Adds a hold, in place of those that it outlasts and cannot be spent before. */
export function withHold(holds: readonly Hold[], mine: Hold): Hold[] {
  const isMine = (hold: Hold): boolean => hold.address === mine.address && isSameUser(hold, mine);
  const kept = holds.filter(
    (hold) => !(isMine(hold) && hold.uid === mine.uid && hold.replaces === mine.replaces),
  );
  if (kept.filter(isMine).length < MAX_HOLDS_PER_USER) return [...kept, mine];
  // One hold that only time can end stands for any number of writes.
  const { token, user, address } = mine;
  return [...kept.filter((hold) => !isMine(hold)), { token, user, address }];
}
