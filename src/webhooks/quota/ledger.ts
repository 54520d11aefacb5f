export type QuotaLedger = object;
