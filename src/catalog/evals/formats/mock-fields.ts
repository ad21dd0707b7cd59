import * as z from 'zod';
import { compilePattern } from '../../assertions/pattern.ts';
import { textSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import { findVariableNameError } from '../variables.ts';

/** The maximum number of replies of a simulated user whose case sets no limit. */
const DEFAULT_USER_TURNS = 5;

export const patternSchema = textSchema.superRefine((pattern, context) => {
  try {
    compilePattern(pattern);
  } catch (error) {
    context.addIssue((error as Error).message);
  }
});

export const variableValueSchema = z
  .union([textSchema, z.boolean().transform(String)], 'expected text, a number or a boolean')
  .refine((value) => !value.includes('\0'), 'a variable cannot contain a NUL character');

export const variablesSchema = z
  .record(z.string(), variableValueSchema, 'expected a mapping from variable names to values')
  .superRefine((variables, context) => {
    for (const name of Object.keys(variables)) {
      const message = findVariableNameError(name);
      if (message) context.addIssue({ code: 'custom', path: [name], message });
    }
  });

export const LAUNCHER_PROGRAMS = ['bash', 'sh', 'env', 'node'];

/** A mock is installed as a file of this name in a directory on PATH. */
export const programNameSchema = z
  .string('expected the name of a program')
  .regex(/^\w[\w.+-]*$/, 'expected the name of a program, with no directory and no arguments')
  .refine((name) => !LAUNCHER_PROGRAMS.includes(name), 'the agent needs this program to run, so it cannot be mocked');

/** Also accepts an integer in quotes. */
const createIntegerSchema = (range: z.ZodInt) =>
  z.union([range, z.string().regex(/^\d+$/).transform(Number).pipe(range)], 'expected an integer');

export const exitCodeSchema = createIntegerSchema(z.int().min(0).max(255));

export const userTurnsSchema = createIntegerSchema(z.int().min(1)).default(DEFAULT_USER_TURNS);

/** Agents build a tool's name from the names of its server and of the tool. */
export const mcpNameSchema = z.string().regex(/^[\w.-]+$/, 'a name may contain only letters, digits, "_", "." and "-"');

const textMappingSchema = z.record(z.string(), textSchema).default({});

export const mcpServerSchema = z.union(
  [
    z.object({ command: textSchema, args: z.array(textSchema).default([]), env: textMappingSchema }),
    z.object({ url: textSchema, headers: textMappingSchema }),
  ],
  'expected a command with args and env, or a url with headers',
);

export const jsonObjectSchema = z.record(z.string(), z.unknown(), 'expected a mapping');

/** A string is sent as it is, and any other value as JSON. */
export const serializeResponse = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** Merges the variables of another tool's `mappings`, the last of which wins. A reserved name is an unsupported key. */
export function readVariables(mappings: DocumentNode[]): { env?: Record<string, string>; unsupportedKeys: string[] } {
  const env: Record<string, string> = {};
  const unsupportedKeys: string[] = [];
  for (const mapping of mappings.filter(({ present }) => present)) {
    for (const [name, value] of Object.entries(mapping.parse(z.record(z.string(), variableValueSchema)))) {
      if (findVariableNameError(name)) unsupportedKeys.push(`${mapping.key}.${name}`);
      else env[name] = value;
    }
  }
  return { env: Object.keys(env).length > 0 ? env : undefined, unsupportedKeys };
}
