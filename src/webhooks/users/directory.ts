export const EMAIL_MATCHES = ['exact', 'mailbox'] as const;
export type EmailMatch = (typeof EMAIL_MATCHES)[number];

export interface UserDirectory {
  readonly match: EmailMatch;
}
