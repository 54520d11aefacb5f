import { fieldsOf } from '../k8s/json.js';

const MAX_VALUE_LENGTH = 1000;

export function childPath(path: string, key: string): string {
  if (!/^[A-Za-z_][\w-]*$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path ? `${path}.${key}` : key;
}

/** How the items of two lists are paired. `by name` ignores the order of items that have distinct names. */
type Pairing = 'by index' | 'by name';

function itemsOf(list: unknown[], path: string, pairing: Pairing): [string, unknown][] {
  const seen = new Set<string>();
  return list.map((item, index) => {
    const { name, ...rest } = pairing === 'by name' ? fieldsOf(item) : {};
    if (typeof name !== 'string' || seen.has(name)) return [`${path}[${index}]`, item];
    seen.add(name);
    return [`${path}[name=${JSON.stringify(name)}]`, rest];
  });
}

/** Each scalar and empty collection as JSON text, by its path. */
function leavesOf(root: unknown, pairing: Pairing): Map<string, string> {
  const leaves = new Map<string, string>();
  const pending: [string, unknown][] = [['', root]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [path, value] = next;
    const children: [string, unknown][] = Array.isArray(value)
      ? itemsOf(value, path, pairing)
      : Object.entries(fieldsOf(value)).map(([key, item]) => [childPath(path, key), item]);
    for (const child of children.toReversed()) pending.push(child);
    if (!children.length && value !== undefined) leaves.set(path, JSON.stringify(value));
  }
  return leaves;
}

function lineOf(sign: string, path: string, text: string): string {
  return `${sign} ${path}: ${text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : text}`;
}

/** Lines such as `+ spec.scope: "Cluster"`. There are none when the two values are the same JSON. */
export function diffLines(before: unknown, after: unknown, pairing: Pairing = 'by index'): string[] {
  const [old, current] = [leavesOf(before, pairing), leavesOf(after, pairing)];
  return [...new Set([...old.keys(), ...current.keys()])].flatMap((path) => {
    const [was, is] = [old.get(path), current.get(path)];
    if (was === is) return [];
    return [...(was ? [lineOf('-', path, was)] : []), ...(is ? [lineOf('+', path, is)] : [])];
  });
}
