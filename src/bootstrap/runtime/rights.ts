// After an upgrade of the image alone, a replica runs under an older release's RBAC. It finds out here what it lacks.
import { qualifiedName } from '../../k8s/resource.js';
import { CONFIGURATION_RESOURCE } from '../../k8s/webhook-configuration.js';
import type { CallOptions, KubeClient } from '../../kube-client/client.js';
import type { Access, Family } from '../../webhooks/family.js';
import { FAMILIES, FIRST_RELEASE_FAMILIES } from '../../webhooks/index.js';
import type { Announcement } from '../replicas/peers.js';

const REVIEW_PATH = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const RECHECK_MS = 15_000;
const EVERYTHING = { verb: '*', group: '*', resource: '*' };

interface Right {
  readonly family: Family;
  readonly text: string;
  readonly attributes: object;
}

const pathsIn = ({ webhooks, conversions = [] }: Family): string[] =>
  [...webhooks, ...conversions].map(({ path }) => path);

function rightsOf(family: Family): Right[] {
  const mutes = family.webhooks.map(({ type, shipped }): Access => ({
    type: CONFIGURATION_RESOURCE[type],
    verbs: ['update'],
    names: [shipped.configuration],
  }));
  const rights = [...mutes, ...family.access].flatMap(({ type, subresource, verbs, names }) =>
    (names ?? [undefined]).flatMap((name) =>
      verbs.map((verb) => ({
        family,
        text: `${verb} ${qualifiedName(type)}${subresource ? `/${subresource}` : ''}${name ? ` ${name}` : ''}`,
        attributes: { verb, group: type.group, resource: type.plural, subresource, name },
      })),
    ),
  );
  return [...new Map(rights.map((right) => [right.text, right])).values()];
}

export class Rights {
  private unconfirmed: Right[];
  private missing: Right[] = [];
  private checkedAt = -Infinity;

  constructor(
    private readonly client: KubeClient,
    private readonly paths: readonly string[],
    private readonly options: CallOptions,
  ) {
    this.unconfirmed = FAMILIES.filter((family) =>
      pathsIn(family).some((path) => paths.includes(path)),
    ).flatMap(rightsOf);
  }

  /** The first release's families stay registered whatever they lack, as they did in that release. */
  private get withheld(): Family[] {
    return [...new Set(this.missing.map(({ family }) => family))].filter(
      ({ name }) => !FIRST_RELEASE_FAMILIES.includes(name),
    );
  }

  get offer(): Pick<Announcement, 'paths' | 'missingRights'> {
    const withheld = this.withheld.flatMap(pathsIn);
    const missingRights = [...new Set(this.missing.map(({ text }) => text))];
    return {
      paths: this.paths.filter((path) => !withheld.includes(path)),
      missingRights: missingRights.length ? missingRights : undefined,
    };
  }

  get notice(): string | undefined {
    const { missingRights } = this.offer;
    const names = this.withheld.map(({ name }) => name).join(', ');
    return (
      missingRights &&
      `this account lacks the rights to ${missingRights.join('; ')}. ${names && `These families are not taken over: ${names}. `}` +
        'Apply this release\'s RBAC, as "ks-admission install" does.'
    );
  }

  /** Asks about the rights that have not been granted yet. A right that cannot be checked counts as granted. */
  async check(atOnce: boolean): Promise<void> {
    if (!this.unconfirmed.length || (!atOnce && performance.now() - this.checkedAt < RECHECK_MS)) return;
    try {
      const denied: Right[] = [];
      if (!(await this.allows(EVERYTHING)))
        for (const right of this.unconfirmed) if (!(await this.allows(right.attributes))) denied.push(right);
      this.unconfirmed = this.missing = denied;
    } catch {
      // Another program's webhook may block these reviews. A write that is forbidden still names its cause.
    }
    this.checkedAt = performance.now();
  }

  private async allows(resourceAttributes: object): Promise<boolean> {
    const body = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes },
    };
    const review = await this.client.request<{ status: { allowed: boolean } }>('POST', REVIEW_PATH, {
      ...this.options,
      body,
    });
    return review.status.allowed;
  }
}
