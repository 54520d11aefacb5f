import { mailboxOf } from './address.js';
import type { EmailMatch } from './directory.js';

/** The users of a mailbox that has several, by their spelling of it. */
type Crowd = Map<string, Set<string>>;

function join(crowd: Crowd, user: string, address: string): Crowd {
  return crowd.set(address, (crowd.get(address) ?? new Set<string>()).add(user));
}

/** Names and addresses, and nothing else. A lookup takes the same time however many there are. */
export class AddressIndex {
  private readonly addresses = new Map<string, string>();
  private readonly mailboxes = new Map<string, string | Crowd>();

  /** An empty address takes the user out. False when that changes nothing. */
  set(user: string, address: string): boolean {
    const previous = this.addressOf(user);
    if (previous === address) return false;
    if (previous) this.remove(user, previous);
    if (address) this.add(user, address);
    return true;
  }

  /** The users other than `user` that have this address, or this mailbox. */
  *rivals(user: string, address: string, match: EmailMatch): Generator<string, void> {
    const holders = this.mailboxes.get(mailboxOf(address));
    if (typeof holders === 'string') {
      if (holders !== user && (match === 'mailbox' || this.addressOf(holders) === address)) yield holders;
    } else if (holders) {
      for (const users of match === 'mailbox' ? holders.values() : [holders.get(address) ?? []]) {
        for (const other of users) if (other !== user) yield other;
      }
    }
  }

  hasRival(user: string, address: string, match: EmailMatch): boolean {
    return !this.rivals(user, address, match).next().done;
  }

  /** Empty when the user has none, or is not known. */
  addressOf(user: string): string {
    return this.addresses.get(user) ?? '';
  }

  private add(user: string, address: string): void {
    const mailbox = mailboxOf(address);
    let holders = this.mailboxes.get(mailbox);
    if (typeof holders === 'string') holders = join(new Map(), holders, this.addressOf(holders));
    this.mailboxes.set(mailbox, holders ? join(holders, user, address) : user);
    this.addresses.set(user, address);
  }

  private remove(user: string, address: string): void {
    const mailbox = mailboxOf(address);
    const holders = this.mailboxes.get(mailbox);
    this.addresses.delete(user);
    if (typeof holders === 'object') {
      const users = holders.get(address);
      users?.delete(user);
      if (!users?.size) holders.delete(address);
      if (holders.size) return;
    }
    this.mailboxes.delete(mailbox);
  }
}
