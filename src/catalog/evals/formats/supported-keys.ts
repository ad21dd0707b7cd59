import { type DocumentNode, isMapping } from '../parser/node.ts';
import { createUnsupportedAssertion } from './assertion-builders.ts';
import type { ParsedAssertion } from './format.ts';

/** The keys that a reader accepts in one mapping of another tool's format. Any other key skips the case. */
export interface SupportedKeys {
  /** Keys that the reader applies, or whose value it validates itself. */
  supported: string[];
  /** Labels, and settings that skillgate's own replace: models, trial counts, timeouts, weights and thresholds. */
  ignored?: string[];
}

/** By convention these keys hold YAML anchors or editor settings, which no tool evaluates. */
const EXTENSION_KEY = /^(x-|[_.]|\$schema$)/;

const isEmptyValue = ({ value, present }: DocumentNode) =>
  !present || (typeof value === 'object' && Object.keys(value as object).length === 0);

/** The keys of `mapping` that have a value and that the reader does not accept. */
export function findUnsupportedKeys(mapping: DocumentNode, { supported, ignored = [] }: SupportedKeys): string[] {
  if (!isMapping(mapping.value)) return [];
  return Object.keys(mapping.value).filter(
    (key) =>
      !supported.includes(key) && !ignored.includes(key) && !EXTENSION_KEY.test(key) && !isEmptyValue(mapping.get(key)),
  );
}

const formatClause = (keys: string[]) =>
  `sets ${[...new Set(keys)].map((key) => `"${key}"`).join(', ')}, which skillgate does not support`;

/** The skip reason of a case that sets `keys`. Undefined if `keys` is empty. */
export const describeUnsupportedKeys = (keys: string[]) => (keys.length > 0 ? `It ${formatClause(keys)}.` : undefined);

/** The placeholder for a grader of `type` that sets `keys`. It skips the case. */
export const rejectGraderKeys = (type: string, keys: string[]): ParsedAssertion[] => [
  createUnsupportedAssertion(type, formatClause(keys)),
];
