import type { ResourceType } from '../k8s/resource.js';
import type { Family, FamilyName, Webhook } from './family.js';
import { ippools } from './ippools/index.js';
import { kubefed } from './kubefed/index.js';
import { quota } from './quota/index.js';
import { storage } from './storage/index.js';
import { users } from './users/index.js';

export type { FamilyName };

/** Every family. To add one, give it a folder and name it here. */
export const FAMILIES: readonly Family[] = [users, kubefed, ippools, storage, quota];

export const FAMILY_NAMES: readonly FamilyName[] = FAMILIES.map(({ name }) => name);

export const WEBHOOKS: readonly Webhook[] = FAMILIES.flatMap(({ name, webhooks }) =>
  webhooks.map((webhook) => ({ ...webhook, family: name })),
);

export const CUSTOM_RESOURCES: readonly ResourceType[] = FAMILIES.flatMap(({ resources }) => resources);

export function familiesNamed(names: readonly FamilyName[]): Family[] {
  return FAMILIES.filter(({ name }) => names.includes(name));
}

export function webhooksOf(families: readonly FamilyName[]): Webhook[] {
  return WEBHOOKS.filter((webhook) => families.includes(webhook.family));
}

export function pathsOf(webhook: Webhook): string[] {
  return [webhook.path, ...webhook.legacyPaths];
}

export function webhookAt(path: string): Webhook | undefined {
  return WEBHOOKS.find((webhook) => pathsOf(webhook).includes(path));
}
