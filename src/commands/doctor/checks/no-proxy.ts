import ipaddr from 'ipaddr.js';

function inRange(host: string, range: string): boolean {
  const [address, [network, bits]] = [ipaddr.parse(host), ipaddr.parseCIDR(range)];
  return address.kind() === network.kind() && address.match(network, bits);
}

function covers(item: string, host: string, port: number): boolean {
  if (item === '*' || item === host) return true;
  // Go compares ranges with the URL's host, never with the address that a name resolves to.
  if (ipaddr.isValidCIDR(item)) return ipaddr.isValid(host) && inRange(host, item);
  const [, name = '', itemPort] = /^\[?(.*?)\]?(?::(\d{1,5}))?$/.exec(item) ?? [];
  if (!name || (itemPort !== undefined && Number(itemPort) !== port)) return false;
  const suffix = name.replace(/^\*\./, '.');
  return host === suffix || host.endsWith(suffix.startsWith('.') ? suffix : `.${suffix}`);
}

/** Whether Go's HTTP client calls this host directly, although a proxy is set. */
export function bypassesProxy(noProxy: string, host: string, port: number): boolean {
  if (host === 'localhost' || (ipaddr.isValid(host) && ipaddr.parse(host).range() === 'loopback'))
    return true;
  return noProxy.split(',').some((item) => covers(item.trim().toLowerCase(), host.toLowerCase(), port));
}
