import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Alias,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { describeType, isJsonObject, type JsonObject } from '../../k8s/json.js';
import { MAX_DEPTH, SourceError, TOO_DEEP } from './source-document.js';
import { resolvePlainScalar } from './yaml-scalar.js';

/** For a whole file. A text counts once more for each 16 characters. */
const MAX_ALIASED_VALUES = 1_000_000;

const TAG_PREFIX = 'tag:yaml.org,2002:';
const TAGGED_TYPES = new Map([
  [`${TAG_PREFIX}int`, 'a number'],
  [`${TAG_PREFIX}float`, 'a number'],
  [`${TAG_PREFIX}bool`, 'a boolean'],
  [`${TAG_PREFIX}null`, 'null'],
]);

const isMergeKey = (key: ParsedNode): boolean => isScalar(key) && key.type === 'PLAIN' && key.source === '<<';

/** Turns the YAML nodes of one file into the JSON that kubectl would send. Aliases become copies. */
export class YamlValues {
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly targets = new WeakMap<Alias, ParsedNode>();
  /** The outermost alias that is being copied. */
  private expanding: Alias.Parsed | undefined;
  private aliasedValues = 0;

  constructor(private readonly lineOf: (node: ParsedNode) => number) {}

  ofDocument(root: ParsedNode | null): unknown {
    this.anchors.clear();
    return this.valueOf(root, 1);
  }

  private fail(node: ParsedNode, cause: string): never {
    throw new SourceError(this.lineOf(this.expanding ?? node), cause);
  }

  private valueOf(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (isAlias(node)) return this.expand(node, depth);
    if (this.expanding) this.charge(node);
    else if (node.anchor) this.anchors.set(node.anchor, node);
    if (isScalar(node)) return this.scalarOf(node);
    if (depth > MAX_DEPTH) this.fail(node, TOO_DEEP);
    if (isSeq(node)) return node.items.map((item) => this.valueOf(item, depth + 1));
    return isMap(node) ? this.objectOf(node, depth) : null;
  }

  private charge(node: ParsedNode): void {
    this.aliasedValues += 1 + (isScalar(node) ? node.source.length >> 4 : 0);
    if (this.aliasedValues > MAX_ALIASED_VALUES) {
      this.fail(node, `aliases expand to more than ${MAX_ALIASED_VALUES.toLocaleString('en')} values`);
    }
  }

  private expand(alias: Alias.Parsed, depth: number): unknown {
    // An anchor's name may be used again, so an alias keeps the node that it meant where it stands.
    const target = this.targets.get(alias) ?? this.anchors.get(alias.source);
    if (!target) this.fail(alias, `no anchor &${alias.source} comes before this alias in its document`);
    if (alias.range[0] < target.range[1]) this.fail(alias, `the anchor &${alias.source} contains itself`);
    this.targets.set(alias, target);
    const outer = this.expanding;
    this.expanding ??= alias;
    const value = this.valueOf(target, depth);
    this.expanding = outer;
    return value;
  }

  private scalarOf(node: Scalar.Parsed): unknown {
    const { tag, type, source } = node;
    if (tag === `${TAG_PREFIX}binary`) return Buffer.from(source, 'base64').toString();
    const expected = TAGGED_TYPES.get(tag ?? '');
    if (!expected && (tag || type !== 'PLAIN')) return source;
    const value = resolvePlainScalar(source);
    if (expected && describeType(value) !== expected) this.fail(node, `its tag calls for ${expected}`);
    if (typeof value === 'number' && !Number.isFinite(value)) {
      this.fail(node, `JSON has no number ${source}; put it in quotes if it is text`);
    }
    return value;
  }

  // As in kubectl, whatever comes later wins, even a merge over a key that is spelt out before it.
  private objectOf(node: YAMLMap.Parsed, depth: number): JsonObject {
    const entries = node.items.flatMap(({ key, value }): [string, unknown][] =>
      isMergeKey(key)
        ? this.merged(key, this.valueOf(value, depth + 1))
        : [[this.keyOf(key, depth), this.valueOf(value, depth + 1)]],
    );
    return Object.fromEntries(entries);
  }

  private merged(key: ParsedNode, value: unknown): [string, unknown][] {
    const sources: unknown[] = Array.isArray(value) ? value.toReversed() : [value];
    if (!sources.every(isJsonObject)) this.fail(key, '<< merges only a map, or a list of maps');
    return sources.flatMap((source) => Object.entries(source));
  }

  private keyOf(node: ParsedNode, depth: number): string {
    const key = this.valueOf(node, depth + 1);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'boolean') return String(key);
    const hint = isJsonObject(key) ? '. If this is a {{ template }}, render it first' : '';
    this.fail(node, `a key cannot be ${describeType(key)}${hint}`);
  }
}
