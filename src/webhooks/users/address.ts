import { isJsonObject } from '../../k8s/json.js';
import { parseMailAddress } from '../../go/mail-address.js';

/** The address of a stored User, which no webhook may have checked. Empty when it has none. */
export function addressOf(user: unknown): string {
  const email = isJsonObject(user) && isJsonObject(user.spec) ? user.spec.email : undefined;
  return typeof email === 'string' ? email : '';
}

/** The same for every spelling of one mailbox. A malformed address shares it with no other. */
export function mailboxOf(address: string): string {
  const mailbox = parseMailAddress(address)?.toLowerCase() ?? `\n${address}`;
  // Most addresses are their own mailbox, and the index then holds one string instead of two.
  return mailbox === address ? address : mailbox;
}
