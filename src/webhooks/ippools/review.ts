import { decodeObject } from '../../k8s/decode.js';
import type { AdmissionRequest } from '../../admission/request.js';
import { ADMIT, deny, type Verdict } from '../../admission/verdict.js';
import { messageOf } from '../../output/errors.js';
import { contains, formatAddress, isIpv4, parseAddress, parseNetwork } from '../../go/ip.js';
import type { Network } from '../../go/ip.js';
import type { KubeObject } from '../../k8s/resource.js';
import type { ObjectReader } from '../cluster-view.js';
import { IP_POOL } from './resources.js';
import { DEFAULT_LABEL, poolSchema, type Pool } from './pool.js';

const UNKNOWN_KIND =
  'crd has webhook configured, but the controller does not register the corresponding processing logic ' +
  'and refuses the operation by default.';

/** Why a write is refused, if it is. */
type Problem = string | undefined;

export function reviewIpPool(request: AdmissionRequest, objects: ObjectReader): Verdict | Promise<Verdict> {
  const { group, version, kind } = request.kind;
  if (group !== IP_POOL.group || version !== IP_POOL.version || kind !== IP_POOL.kind) {
    return deny(403, UNKNOWN_KIND);
  }
  const read = (field: 'object' | 'oldObject'): Pool => decodeObject(poolSchema, request[field], field);
  switch (request.operation) {
    case 'CREATE':
      return reviewCreate(read('object'), objects);
    case 'UPDATE':
      return reviewUpdate(read('object'), read('oldObject'), objects);
    case 'DELETE':
      return reviewDelete(read('oldObject'), objects);
    default:
      return ADMIT;
  }
}

function reviewCreate(pool: Pool, objects: ObjectReader): Verdict | Promise<Verdict> {
  const network = parseNetwork(pool.cidr);
  if (!network) return deny(403, 'invalid cidr');
  const problem = sizeProblem(pool, network) ?? rangeProblem(pool, network);
  return problem ? deny(403, problem) : checkPools(objects, (pools) => overlapProblem(pool, network, pools));
}

function reviewUpdate(pool: Pool, old: Pool, objects: ObjectReader): Verdict | Promise<Verdict> {
  if (pool.cidr !== old.cidr) return deny(403, 'cidr cannot be modified');
  if (pool.type !== old.type) return deny(403, 'ippool type cannot be modified');
  if (pool.blockSize !== old.blockSize) return deny(403, 'ippool blockSize cannot be modified');
  if (pool.rangeStart !== old.rangeStart || pool.rangeEnd !== old.rangeEnd) {
    return deny(403, 'ippool rangeEnd/rangeStart cannot be modified');
  }
  if (!old.hasDefaultLabel || pool.hasDefaultLabel) return ADMIT;
  return checkPools(objects, (pools) => lastDefaultProblem(pool, pools));
}

function reviewDelete(pool: Pool, objects: ObjectReader): Verdict | Promise<Verdict> {
  if (pool.allocations > 0) return deny(403, 'ippool is in use, please remove the workload before deleting');
  return checkPools(objects, (pools) => lastDefaultProblem(pool, pools));
}

async function checkPools(objects: ObjectReader, check: (pools: KubeObject[]) => Problem): Promise<Verdict> {
  const problem = await objects.list(IP_POOL).then(check, messageOf);
  return problem === undefined ? ADMIT : deny(403, problem);
}

function sizeProblem({ blockSize }: Pool, { first, prefix }: Network): Problem {
  if (isIpv4(first) && prefix === 32) return 'the cidr mask must be less than 32';
  if (blockSize > 0 && blockSize < prefix) return 'the blocksize should be larger than the cidr mask';
  return undefined;
}

function rangeProblem({ rangeStart, rangeEnd, cidr }: Pool, network: Network): Problem {
  if (!rangeStart && !rangeEnd) return undefined;
  const [start, end] = [parseAddress(rangeStart), parseAddress(rangeEnd)];
  if (start === undefined || end === undefined) return 'invalid rangeStart or rangeEnd';
  const outside = [start, end].find((address) => !contains(network, address));
  if (outside !== undefined) return `IP ${formatAddress(outside)} not in pool ${cidr}`;
  return end < start ? 'rangeStart should not big than rangeEnd' : undefined;
}

function overlapProblem({ id }: Pool, network: Network, pools: KubeObject[]): Problem {
  const overlapping = pools.find((object) => {
    const other = poolSchema.safeParse(object).data;
    const taken = other?.id === id ? parseNetwork(other.cidr) : undefined;
    return taken && (contains(taken, network.first) || contains(network, taken.first));
  });
  return overlapping && `ippool cidr is overlapped with ${overlapping.metadata.name}`;
}

function lastDefaultProblem({ name }: Pool, pools: KubeObject[]): Problem {
  const defaults = pools.filter(({ metadata }) => {
    // The API server stores a null label, as `default:` in YAML gives, as an empty one.
    const value = metadata.labels?.[DEFAULT_LABEL];
    return value === '' || value === null;
  });
  const isLast = defaults.length === 1 && defaults[0]?.metadata.name === name;
  return isLast ? 'Must ensure that there is at least one default ippool' : undefined;
}
