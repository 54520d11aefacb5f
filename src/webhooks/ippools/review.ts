import type { AdmissionRequest } from '../../admission/request.js';
import { ADMIT, deny, NOT_JUDGED, type Verdict } from '../../admission/verdict.js';
import { contains, formatAddress, isIpv4, parseAddress, parseNetwork, type Network } from '../../go/ip.js';
import { decodeObject } from '../../k8s/decode.js';
import type { KubeObject } from '../../k8s/resource.js';
import { messageOf } from '../../output/errors.js';
import type { ObjectReader } from '../cluster-view.js';
import { DEFAULT_LABEL, IP_POOL, poolSchema, type Pool } from './pool.js';

const UNKNOWN_KIND =
  'crd has webhook configured, but the controller does not register the corresponding processing logic ' +
  'and refuses the operation by default.';

/** Why a write is refused, if it is. */
type PoolProblem = string | undefined;
/** Lists the stored pools, and denies the write if `check` finds a problem or the list fails. */
type CheckPools = (check: (pools: KubeObject[]) => PoolProblem) => Promise<Verdict>;

export function reviewIpPool(request: AdmissionRequest, objects: ObjectReader): Verdict | Promise<Verdict> {
  const { group, version, kind } = request.kind;
  if (group !== IP_POOL.group || version !== IP_POOL.version || kind !== IP_POOL.kind) {
    return deny(403, UNKNOWN_KIND);
  }
  const read = (field: 'object' | 'oldObject'): Pool => decodeObject(poolSchema, request[field], field);
  const checkPools: CheckPools = async (check) => {
    const problem = await objects.list(IP_POOL, request).then(check, messageOf);
    return problem === undefined ? ADMIT : deny(403, problem);
  };
  switch (request.operation) {
    case 'CREATE':
      return reviewCreate(read('object'), checkPools);
    case 'UPDATE':
      return reviewUpdate(read('object'), read('oldObject'), checkPools);
    case 'DELETE':
      return reviewDelete(read('oldObject'), checkPools);
    default:
      return NOT_JUDGED;
  }
}

function reviewCreate(pool: Pool, checkPools: CheckPools): Verdict | Promise<Verdict> {
  const network = parseNetwork(pool.cidr);
  if (!network) return deny(403, 'invalid cidr');
  const problem = sizeProblem(pool, network) ?? rangeProblem(pool, network);
  return problem ? deny(403, problem) : checkPools((pools) => overlapProblem(pool, network, pools));
}

function reviewUpdate(pool: Pool, old: Pool, checkPools: CheckPools): Verdict | Promise<Verdict> {
  if (pool.cidr !== old.cidr) return deny(403, 'cidr cannot be modified');
  if (pool.type !== old.type) return deny(403, 'ippool type cannot be modified');
  if (pool.blockSize !== old.blockSize) return deny(403, 'ippool blockSize cannot be modified');
  if (pool.rangeStart !== old.rangeStart || pool.rangeEnd !== old.rangeEnd) {
    return deny(403, 'ippool rangeEnd/rangeStart cannot be modified');
  }
  if (!old.hasDefaultLabel || pool.hasDefaultLabel) return ADMIT;
  return checkPools((pools) => lastDefaultProblem(pool, pools));
}

function reviewDelete(pool: Pool, checkPools: CheckPools): Verdict | Promise<Verdict> {
  if (pool.allocations > 0) return deny(403, 'ippool is in use, please remove the workload before deleting');
  return checkPools((pools) => lastDefaultProblem(pool, pools));
}

function sizeProblem({ blockSize }: Pool, { first, prefix }: Network): PoolProblem {
  if (isIpv4(first) && prefix === 32) return 'the cidr mask must be less than 32';
  if (blockSize > 0 && blockSize < prefix) return 'the blocksize should be larger than the cidr mask';
  return undefined;
}

function rangeProblem({ rangeStart, rangeEnd, cidr }: Pool, network: Network): PoolProblem {
  if (!rangeStart && !rangeEnd) return undefined;
  const [start, end] = [parseAddress(rangeStart), parseAddress(rangeEnd)];
  if (start === undefined || end === undefined) return 'invalid rangeStart or rangeEnd';
  const outside = [start, end].find((address) => !contains(network, address));
  if (outside !== undefined) return `IP ${formatAddress(outside)} not in pool ${cidr}`;
  return end < start ? 'rangeStart should not big than rangeEnd' : undefined;
}

function overlapProblem({ id }: Pool, network: Network, pools: KubeObject[]): PoolProblem {
  const overlapping = pools.find((object) => {
    const other = poolSchema.safeParse(object).data;
    const taken = other?.id === id ? parseNetwork(other.cidr) : undefined;
    return taken && (contains(taken, network.first) || contains(network, taken.first));
  });
  return overlapping && `ippool cidr is overlapped with ${overlapping.metadata.name}`;
}

function lastDefaultProblem({ name }: Pool, pools: KubeObject[]): PoolProblem {
  const defaults = pools.filter(({ metadata }) => {
    // The API server stores a null label, as `default:` in YAML gives, as an empty one.
    const value = metadata.labels?.[DEFAULT_LABEL];
    return value === '' || value === null;
  });
  const isLast = defaults.length === 1 && defaults[0]?.metadata.name === name;
  return isLast ? 'Must ensure that there is at least one default ippool' : undefined;
}
