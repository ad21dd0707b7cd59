import * as z from 'zod';
import { findTypoCorrection } from '../../../core/suggest.ts';

/** `expectedOutput`, `expected-output` and `Expected_Output` are all `expected_output`. */
export function normalizeKey(key: string): string {
  return key
    .replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, '_')
    .toLowerCase()
    .replace('behaviour', 'behavior');
}

/** A key is an alias of `field`, with `rank` 0 for the field's own name, or else unknown and possibly a typo. */
type KeyInfo = { field: string; rank: number } | { typoOf?: string; field?: undefined };

/** The schema of a mapping in an eval file, with the aliases of its fields. */
export interface MappingSchema<T> {
  schema: z.ZodType<T>;
  classifyKey(key: string): KeyInfo;
}

/** `unrelated` lists valid keys that are not in `fields`, so that they are not reported as typos. */
export function createMappingSchema<Fields extends Record<string, z.ZodType>>(
  fields: Fields,
  aliases: { [Field in keyof Fields]?: string[] } = {},
  unrelated: string[] = [],
) {
  const known = new Map<string, KeyInfo>();
  for (const field of Object.keys(fields)) {
    for (const [rank, key] of [field, ...(aliases[field] ?? [])].entries()) known.set(key, { field, rank });
  }
  // Short aliases are not typo targets, because too many other words are within their edit distance.
  const targets = [...known.keys()].filter((key) => key in fields || key.length >= 8);
  const cache = new Map<string, KeyInfo>();
  function classifyKey(key: string): KeyInfo {
    if (!cache.has(key)) {
      const normalizedKey = normalizeKey(key);
      cache.set(
        key,
        known.get(normalizedKey) ?? {
          typoOf: unrelated.includes(normalizedKey) ? undefined : findTypoCorrection(normalizedKey, targets),
        },
      );
    }
    return cache.get(key) ?? {};
  }
  return { schema: z.object(fields), classifyKey };
}

/** A mapping that rejects unknown keys. The message of each error lists the keys of `fields`. */
export function createStrictObject<Fields extends Record<string, z.ZodType>>(fields: Fields) {
  const keys = Object.keys(fields)
    .map((key) => `"${key}"`)
    .join(', ');
  return z.strictObject(fields, {
    error: ({ code }) =>
      code === 'unrecognized_keys' ? `unknown key; the keys are ${keys}` : `expected a mapping with the keys ${keys}`,
  });
}

/** Accepts a number as text, because YAML parses an unquoted `42` as a number. */
export const textSchema = z.union([z.string(), z.number().transform(String)], 'expected text');
export const textListSchema = z.union(
  [textSchema.transform((text) => [text]), z.array(textSchema)],
  'expected text or a list of texts',
);
export const flagSchema = z.union([z.boolean(), z.stringbool()], 'expected true or false');
/** A value that the reader validates itself. */
export const unknownSchema = z.unknown().optional();
