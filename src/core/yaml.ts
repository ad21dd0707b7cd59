import {
  boolCoreTag,
  CORE_SCHEMA,
  defineScalarTag,
  FAILSAFE_SCHEMA,
  load,
  mergeTag,
  NOT_RESOLVED,
  nullCoreTag,
  YAMLException,
} from 'js-yaml';
import { type Document, isMap, isNode, isScalar, isSeq, parseDocument, type Tags, visit, type YAMLMap } from 'yaml';

type KeyPath = readonly PropertyKey[];

export interface YamlOptions {
  /** The last value of a repeated key is used. By default, a repeated key is an error. */
  allowDuplicateKeys?: boolean;
  /** A number that would print differently, such as `1.50` or `007`, is a string. */
  preserveNumberText?: boolean;
}

interface YamlError {
  /** The index in the source text. */
  offset: number;
  message: string;
}

type YamlResult = { value: unknown; error?: undefined } | { value?: undefined; error: YamlError };

/** More than a list that reuses its graders needs. Exponential aliases exceed both limits within a few levels. */
const MAX_ALIAS_COUNT = 10_000;
const MAX_EXPANDED_SIZE = 20_000_000;

/** yaml resolves each alias by a scan of the document, which takes quadratic time without a limit. */
const MAX_SCANNED_ALIASES = 2000;
const MAX_MERGED_KEYS = 1_000_000;

const NUMBER_TAG = 'tag:yaml.org,2002:float';
const CANONICAL_NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d{0,5}[1-9])?$/;

const DEFAULT_SCHEMA = CORE_SCHEMA.withTags(mergeTag);
const NUMBER_TEXT_SCHEMA = FAILSAFE_SCHEMA.withTags(
  nullCoreTag,
  boolCoreTag,
  mergeTag,
  defineScalarTag(NUMBER_TAG, {
    implicit: true,
    resolve: (source) => (CANONICAL_NUMBER.test(source) ? Number(source) : NOT_RESOLVED),
    identify: () => false,
  }),
);

const replaceNumberTags = (tags: Tags): Tags => [
  ...tags.filter((tag) => typeof tag === 'string' || !/:(int|float)$/.test(tag.tag)),
  { tag: NUMBER_TAG, default: true, test: CANONICAL_NUMBER, resolve: Number },
];

/** `uniqueKeys` takes quadratic time, so `findInvalidNode` looks for repeated keys instead. */
const parseSyntaxTree = (text: string, { preserveNumberText }: YamlOptions): Document =>
  parseDocument(text, {
    customTags: preserveNumberText ? replaceNumberTags : undefined,
    uniqueKeys: false,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  });

/** The first repeated key, alias without an anchor, or alias past the limit. */
function findInvalidNode(document: Document, { allowDuplicateKeys }: YamlOptions): YamlError | undefined {
  const anchors = new Set<string>();
  const keysByMap = new Map<unknown, Set<string>>();
  let aliasCount = 0;
  let error: YamlError | undefined;
  const reportError = ({ range }: { range?: number[] | null }, message: string) => {
    error ??= { offset: range?.[0] ?? 0, message };
  };
  visit(document, {
    Value(_, { anchor }) {
      if (anchor) anchors.add(anchor);
    },
    Alias(_, alias) {
      if (++aliasCount > MAX_SCANNED_ALIASES)
        return reportError(alias, `it has more than ${MAX_SCANNED_ALIASES} aliases`);
      if (anchors.has(alias.source)) return undefined;
      return reportError(
        alias,
        `*${alias.source} is an alias without an anchor (a string that starts with * needs quotes)`,
      );
    },
    Pair(_, { key }, ancestors) {
      // The value of a merge key is a symbol.
      if (allowDuplicateKeys || !isScalar(key) || typeof key.value === 'symbol') return undefined;
      const keys = keysByMap.get(ancestors.at(-1)) ?? new Set();
      if (keys.has(String(key.value))) return reportError(key, `the key "${key.value}" is repeated`);
      keysByMap.set(ancestors.at(-1), keys.add(String(key.value)));
      return undefined;
    },
  });
  return error;
}

function parseWithDiagnostics(text: string, options: YamlOptions): YamlResult {
  const document = parseSyntaxTree(text, options);
  const [syntaxError] = document.errors;
  if (syntaxError) {
    const isSecondDocument = syntaxError.code === 'MULTIPLE_DOCS';
    const message = isSecondDocument ? 'a "---" line starts a second document' : syntaxError.message;
    return { error: { offset: Math.min(syntaxError.pos[0], text.trimEnd().length), message } };
  }
  const error = findInvalidNode(document, options);
  if (error) return { error };
  try {
    return { value: document.toJS({ maxAliasCount: MAX_ALIAS_COUNT }) };
  } catch (cause) {
    return { error: { offset: 0, message: (cause as Error).message } };
  }
}

/** Counts values and characters with every alias expanded. A circular value has an infinite size. */
function measureExpandedSize(value: unknown, sizes = new Map<object, number>()): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? value.length + 1 : 1;
  let size = sizes.get(value);
  if (size === undefined) {
    sizes.set(value, Number.POSITIVE_INFINITY);
    size = Object.values(value).reduce<number>((sum, child) => sum + measureExpandedSize(child, sizes), 1);
    sizes.set(value, size);
  }
  return size;
}

/**
 * Parses one YAML document. js-yaml is several times faster than yaml, so it runs first. Where it rejects `text`,
 * yaml decides: it has exact error messages, and accepts common forms such as an unindented closing bracket.
 */
export function parseYaml(text: string, options: YamlOptions = {}): YamlResult {
  let result: YamlResult;
  try {
    const schema = options.preserveNumberText ? NUMBER_TEXT_SCHEMA : DEFAULT_SCHEMA;
    result = {
      value: load(text, { schema, json: options.allowDuplicateKeys ?? false, maxTotalMergeKeys: MAX_MERGED_KEYS }),
    };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    result = parseWithDiagnostics(text, options);
  }
  if (!text.includes('*') || measureExpandedSize(result.value) <= MAX_EXPANDED_SIZE) return result;
  const message = `its aliases are circular, or expand to more than ${MAX_EXPANDED_SIZE} characters`;
  return { error: { offset: 0, message } };
}

/** Returns a function that gives the offset of the key or item at a path. `text` is parsed on its first call. */
export function createYamlLocator(text: string, options: YamlOptions = {}): (path: KeyPath) => number | undefined {
  let document: Document | undefined;
  const indexes = new Map<YAMLMap, Map<string, YAMLMap['items'][number]>>();
  const findPair = (map: YAMLMap, key: PropertyKey) => {
    if (!indexes.has(map)) indexes.set(map, new Map(map.items.map((pair) => [String(pair.key), pair])));
    return indexes.get(map)?.get(String(key));
  };
  return (path) => {
    document ??= parseSyntaxTree(text, options);
    let node: unknown = document.contents;
    let located = node;
    for (const step of path) {
      const pair = isMap(node) ? findPair(node, step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      located = pair?.key ?? node;
    }
    return isNode(located) ? located.range?.[0] : undefined;
  };
}

/** The 1-based line number of `offset` in `text`. */
export const getLineNumber = (text: string, offset = 0) => text.slice(0, offset).split('\n').length;
