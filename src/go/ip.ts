// IP addresses as Go 1.16's net package has them. ipaddr.js is used only to format them, because its
// parser reads `010` as octal, and takes `10.1`, `0x0a.0.0.1` and zones, which Go refuses.
import ipaddr from 'ipaddr.js';

/** 128 bits. An IPv4 address is the same value as its IPv6 form, `::ffff:a.b.c.d`. */
export type IpAddress = bigint;

export interface Network {
  readonly first: IpAddress;
  readonly last: IpAddress;
  /** The prefix length as it was written, so at most 32 for a dotted address. */
  readonly prefix: number;
}

const IPV4_MARK = 0xffffn;
const GROUPS = 8;

export function isIpv4(address: IpAddress): boolean {
  return address >> 32n === IPV4_MARK;
}

function decimalUpTo(limit: number, text: string): number | undefined {
  return /^\d+$/.test(text) && Number(text) <= limit ? Number(text) : undefined;
}

/** The two 16-bit groups of a dotted address. */
function dottedGroups(text: string): number[] | undefined {
  const octets = text.split('.', 5).map((octet) => decimalUpTo(255, octet) ?? NaN);
  const [a = NaN, b = NaN, c = NaN, d = NaN] = octets;
  return octets.length === 4 && !octets.includes(NaN) ? [a * 256 + b, c * 256 + d] : undefined;
}

function hexGroups(text: string, endsAddress: boolean): number[] | undefined {
  const fields = text ? text.split(':', GROUPS + 1) : [];
  const dotted = endsAddress ? dottedGroups(fields.at(-1) ?? '') : undefined;
  const groups = (dotted ? fields.slice(0, -1) : fields).map((field) =>
    /^[\da-f]+$/i.test(field) ? parseInt(field, 16) : NaN,
  );
  return groups.every((group) => group <= 0xffff) ? [...groups, ...(dotted ?? [])] : undefined;
}

function ipv6Groups(text: string): number[] | undefined {
  const gap = text.indexOf('::');
  if (gap < 0) return hexGroups(text, true);
  const [head, tail] = [hexGroups(text.slice(0, gap), false), hexGroups(text.slice(gap + 2), true)];
  if (!head || !tail || head.length + tail.length >= GROUPS) return undefined;
  return [...head, ...Array<number>(GROUPS - head.length - tail.length).fill(0), ...tail];
}

/** As `net.ParseIP`, which reads an octet with leading zeros as decimal. */
export function parseAddress(text: string): IpAddress | undefined {
  const groups = ipv6Groups(text.includes(':') ? text : `::ffff:${text}`);
  if (groups?.length !== GROUPS) return undefined;
  const address = groups.reduce((bits, group) => (bits << 16n) | BigInt(group), 0n);
  return text.includes(':') || isIpv4(address) ? address : undefined;
}

/** As `net.ParseCIDR`, which allows host bits to be set. */
export function parseNetwork(cidr: string): Network | undefined {
  const slash = cidr.indexOf('/');
  const bits = cidr.includes(':') ? 128 : 32;
  const address = slash < 0 ? undefined : parseAddress(cidr.slice(0, slash));
  const prefix = decimalUpTo(bits, cidr.slice(slash + 1));
  if (address === undefined || prefix === undefined) return undefined;
  const hostMask = (1n << BigInt(bits - prefix)) - 1n;
  return { first: address & ~hostMask, last: address | hostMask, prefix };
}

/** An IPv6 network holds no IPv4 address, not even `::/0`. */
export function contains({ first, last }: Network, address: IpAddress): boolean {
  return isIpv4(first) === isIpv4(address) && first <= address && address <= last;
}

export function formatAddress(address: IpAddress): string {
  const bytes = [...Buffer.from(address.toString(16).padStart(32, '0'), 'hex')];
  return isIpv4(address) ? bytes.slice(12).join('.') : new ipaddr.IPv6(bytes).toRFC5952String();
}
