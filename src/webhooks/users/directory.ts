export const EMAIL_MATCHES = ['exact', 'mailbox'] as const;
export type EmailMatch = (typeof EMAIL_MATCHES)[number];

/** A create or update that gives a user an address that it did not have. */
export interface AddressWrite {
  /** Empty while `generateName` has not been applied. */
  readonly user: string;
  readonly address: string;
  readonly dryRun: boolean;
  readonly creates?: boolean;
  /** The API server gives each attempt to create a user a uid of its own. */
  readonly uid?: string;
  /** For an update: the resourceVersion that it replaces. It cannot be stored over any other. */
  readonly replaces?: string;
}

export type Availability =
  | { readonly is: 'free' | 'taken' }
  /** A create that the API server would refuse, since a user of its name exists. */
  | { readonly is: 'name-taken' }
  /** Another user's write was admitted, and may yet be stored. */
  | { readonly is: 'claimed'; readonly forSeconds: number }
  | { readonly is: 'unknown'; readonly cause: string };

export const FREE: Availability = { is: 'free' };
export const TAKEN: Availability = { is: 'taken' };

/** Who has which address. */
export interface UserDirectory {
  readonly match: EmailMatch;
  /** Whether another user is known to have the address. It may be out of date, so it is only for warnings. */
  isShared(user: string, address: string, match: EmailMatch): boolean;
  /** After "free", and unless the write is a dry run, no other user is told "free" while it may be stored. */
  reserve(write: AddressWrite): Availability | Promise<Availability>;
}
