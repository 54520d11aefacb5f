export const FAMILIES = ['users', 'kubefed', 'ippools', 'storage', 'quota'] as const;
export type Family = (typeof FAMILIES)[number];
