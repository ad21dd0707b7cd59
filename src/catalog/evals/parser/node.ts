import type * as z from 'zod';
import { createDiagnostic } from '../../../core/rules.ts';
import type { Diagnostic } from '../../../record/schema.ts';
import type { MappingSchema } from './mapping-schema.ts';

export type Path = (string | number)[];

export interface Document {
  file: string;
  getLine(path: Path): number | undefined;
}

/** An error in a part of an eval file. `near` is the text of that part, which can identify its skill. */
export class EvalParseError extends Error {
  readonly problem: Diagnostic;
  readonly near: string;

  constructor({ file, line }: { file: string; line?: number }, message: string, near = '') {
    super(message);

    this.near = near;
    this.problem = createDiagnostic('invalid-evals', { file, line }, message);
  }
}

/** `at` returns the nodes of a field, one for each of its aliases that the mapping uses. */
export type RawScalar<T> = T & { at(field: keyof T): DocumentNode[] };

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A value in an eval file, with its location. */
export class DocumentNode {
  readonly value: unknown;
  private readonly document: Document;
  private readonly parent?: DocumentNode;
  private readonly step: string | number;

  constructor(value: unknown, document: Document, parent?: DocumentNode, step: string | number = '') {
    this.value = value;
    this.document = document;
    this.parent = parent;
    this.step = step;
  }

  private get path(): Path {
    return this.parent ? [...this.parent.path, this.step] : [];
  }

  get file(): string {
    return this.document.file;
  }

  /** Looked up on use: it takes a second, slower parse. */
  get line(): number | undefined {
    return this.document.getLine(this.path);
  }

  get present(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  /** The child node of the first of `keys` that exists. */
  get(...keys: Path): DocumentNode {
    const getValue = (key: string | number) =>
      typeof this.value === 'object' ? (this.value as Record<string, unknown> | null)?.[key] : undefined;
    const key = keys.find((candidate) => getValue(candidate) !== undefined) ?? keys[0] ?? '';
    return new DocumentNode(getValue(key), this.document, this, key);
  }

  /** The key or index of this node in its parent. */
  get key(): string {
    return String(this.step);
  }

  /** The child nodes of a mapping. */
  get members(): DocumentNode[] {
    return isMapping(this.value)
      ? Object.entries(this.value).map(([key, value]) => new DocumentNode(value, this.document, this, key))
      : [];
  }

  /** A single value counts as a list of one. */
  get items(): DocumentNode[] {
    if (!Array.isArray(this.value)) return this.present ? [this] : [];
    return this.value.map((value, index) => new DocumentNode(value, this.document, this, index));
  }

  /** The items that are strings or numbers, as strings. */
  get texts(): string[] {
    const values: unknown[] = Array.isArray(this.value) ? this.value : [this.value];
    return values.filter((candidate) => typeof candidate === 'string' || typeof candidate === 'number').map(String);
  }

  createError(message: string): EvalParseError {
    return new EvalParseError(this, message, JSON.stringify(this.value));
  }

  /** If `field` is also set, a similar `key` is not a typo, unless it is a list of assertions that would be lost. */
  private isTypo(key: string, field: string | undefined, classifyKey: MappingSchema<unknown>['classifyKey']): boolean {
    const isFieldSet = Object.keys(this.value as object).some((other) => classifyKey(other).field === field);
    return !isFieldSet || (field === 'assertions' && Array.isArray(this.get(key).value));
  }

  /** Validates a mapping, and resolves the aliases of its keys. */
  read<T>({ schema, classifyKey }: MappingSchema<T>): RawScalar<T> {
    if (!isMapping(this.value))
      throw this.createError('Expected keys and values here. See docs/evals.md for the format.');
    const fields: Record<string, unknown> = {};
    const keys: Record<string, string[]> = {};
    for (const key in this.value) {
      const keyInfo = classifyKey(key);
      if (keyInfo.field === undefined) {
        if (keyInfo.typoOf && this.isTypo(key, classifyKey(keyInfo.typoOf).field, classifyKey)) {
          throw this.get(key).createError(`Unknown key "${key}". Did you mean "${keyInfo.typoOf}"?`);
        }
      } else if (this.value[key] !== null) {
        keys[keyInfo.field] ??= [];
        (keys[keyInfo.field] as string[])[keyInfo.rank] = key;
      }
    }
    const getKeys = (field: PropertyKey) => keys[field as string]?.filter(Boolean) ?? [];
    for (const field in keys) fields[field] = this.value[getKeys(field)[0] ?? ''];
    const { data, error } = schema.safeParse(fields);
    if (!error)
      return Object.assign(data as T & object, { at: (field: keyof T) => getKeys(field).map((key) => this.get(key)) });
    throw this.createSchemaError(error, (field) => getKeys(field)[0] ?? String(field));
  }

  /** Validates the value, whose keys have no aliases. */
  parse<T>(schema: z.ZodType<T>): T {
    const { data, error } = schema.safeParse(this.value);
    if (error) throw this.createSchemaError(error, (key) => key as string | number);
    return data;
  }

  /** Locates and describes the main issue of `error`. `getKey` maps the start of its path to a key of this node. */
  private createSchemaError({ issues }: z.ZodError, getKey: (field: PropertyKey) => string | number): EvalParseError {
    // A misspelled key also causes an issue about the missing one, and explains it.
    const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as z.core.$ZodIssue);
    const [field, ...subpath] = [...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
    const path = field === undefined ? [] : [getKey(field), ...(subpath as Path)];
    const node = path.reduce<DocumentNode>((parent, step) => parent.get(step), this);
    const name = path.join('.') || this.key;
    if (node.value === undefined)
      return new EvalParseError(node, `"${name}" is missing. Add it.`, JSON.stringify(this.value));
    const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
    return node.createError(`"${name}": ${message.replace(/^Invalid (input|option): /, '')}. Correct it.`);
  }

  /** Applies `read` to each item. An EvalParseError becomes that item's result, so that the others are still read. */
  getItems<T>(read: (item: DocumentNode, index: number) => T | T[]): (T | EvalParseError)[] {
    return this.items.flatMap((item, index): T | EvalParseError | T[] => {
      try {
        if (item.value instanceof EvalParseError) throw item.value;
        return read(item, index);
      } catch (error) {
        if (!(error instanceof EvalParseError)) throw error;
        if (error === item.value) return error;
        return new EvalParseError(error.problem, error.message, JSON.stringify(item.value));
      }
    });
  }
}
