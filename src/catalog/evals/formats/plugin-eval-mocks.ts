import { posix } from 'node:path';
import * as z from 'zod';
import { getAncestorDirectories } from '../../../core/paths.ts';
import { escapeRegExp } from '../../assertions/pattern.ts';
import type { FileTree } from '../../git/file-tree.ts';
import type { McpMocks, McpResponse, McpToolMock } from '../mocks.ts';
import { openDocument, readText } from '../parser/document.ts';
import { flagSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import { createTypedAssertion, validatePattern } from './assertion-builders.ts';
import type { ParseContext, ParsedAssertion } from './format.ts';
import { jsonObjectSchema, mcpNameSchema } from './mock-fields.ts';
import { findUnsupportedKeys } from './supported-keys.ts';

const JSON_TYPES = ['string', 'number', 'boolean', 'array', 'object'];
const FILE_PLACEHOLDER = /\{\{\s*file:((?:[^{}]|\{[^{}]*\})+)\}\}/g;
const FIELD_PLACEHOLDER = /\{input\.([^{}]+)\}/g;

const mockSchema = z.object({
  type: z.enum(['fixed', 'agent']).default('fixed'),
  expect: jsonObjectSchema.optional(),
  error: flagSchema.default(false),
  body: z.string(),
});
const toolListSchema = z.array(
  z.object({ name: z.string(), description: z.string().optional(), inputSchema: jsonObjectSchema.optional() }),
);

/** The `mocks` directories that can apply to a case, from the eval directory's down to the case's own. */
function listMockDirectories(caseDirectory: string): string[] {
  const directories = [caseDirectory, ...getAncestorDirectories(caseDirectory)];
  const evalDirectoryIndex = directories.findIndex((directory) => /^evals?\b/.test(posix.basename(directory)));
  return directories
    .slice(0, Math.max(evalDirectoryIndex, 1) + 1)
    .map((directory) => posix.join(directory, 'mocks'))
    .reverse();
}

/** Maps `<server>/<file name>` to the file that applies: one nearer to the case replaces one of the same name. */
function findMockFiles(caseDirectory: string, { tree, claim }: ParseContext): Map<string, string> {
  const files = new Map<string, string>();
  for (const directory of listMockDirectories(caseDirectory)) {
    // An absent directory is claimed too, so that deleting it selects the skill.
    claim(directory);
    for (const file of tree.listFilesUnder(directory)) {
      const relativePath = posix.relative(directory, file);
      if (/^[^./][^/]*\/([^/]+\.md|_tools\.json)$/.test(relativePath)) files.set(relativePath, file);
    }
  }
  return files;
}

/** A JSON Schema that requires the field at the dotted `path` to satisfy `schema`. */
const createFieldSchema = (path: string, schema: object) =>
  path.split('.').reduceRight((inner, key) => ({ required: [key], properties: { [key]: inner } }), schema);

/** Converts `expect`, whose values are type names, `/patterns/`, literals or lists of literals, to conditions on a response. */
function readExpectations(expect: DocumentNode) {
  const schemas: object[] = [];
  const fieldPatterns: Record<string, string> = {};
  for (const field of expect.members) {
    const { key, value } = field;
    const [, source, flags] = (typeof value === 'string' && /^\/(.+)\/([is]*)$/s.exec(value)) || [];
    if (source) fieldPatterns[key] = validatePattern(field, flags ? `(?${flags})${source}` : source);
    else if (typeof value === 'string' && JSON_TYPES.includes(value))
      schemas.push(createFieldSchema(key, { type: value }));
    else schemas.push(createFieldSchema(key, { enum: [value].flat() }));
  }
  return { fieldSchemas: schemas, fieldPatterns };
}

/** One way to fill in a body: its text, and the values that the input's fields must have for it. */
interface BodyVariant {
  text: string;
  fieldValues: Record<string, string>;
}

/**
 * Inlines each `{{file:path}}` of `body`. A path with `{input.field}` in it gives one variant for each file that it can
 * name. Undefined if there are several such paths.
 */
function expandBody(mock: DocumentNode, body: string, tree: FileTree): BodyVariant[] | undefined {
  const directory = posix.dirname(mock.file);
  const resolvePath = (path: string) => posix.join(directory, path.trim());
  const fillIn = (fieldValues: BodyVariant['fieldValues']): BodyVariant => ({
    fieldValues,
    text: body.replace(FILE_PLACEHOLDER, (_, path: string) => {
      const file = resolvePath(path.replace(FIELD_PLACEHOLDER, (_field, name: string) => fieldValues[name] ?? ''));
      if (file.startsWith(`${posix.dirname(directory)}/`) && tree.has(file)) return readText(tree, file);
      throw mock.createError(
        `The mock includes ${file}, which is not a file in its mocks directory. Add it, or correct the path.`,
      );
    }),
  });
  const paths = new Set([...body.matchAll(FILE_PLACEHOLDER)].map(([, path = '']) => resolvePath(path)));
  const [template, ...otherTemplates] = [...paths].filter((path) => path.includes('{input.'));
  if (!template) return [fillIn({})];
  if (otherTemplates.length > 0) return undefined;
  const parts = template.split(FIELD_PLACEHOLDER);
  const fieldNames = parts.filter((_, index) => index % 2 === 1);
  const pattern = new RegExp(`^${parts.map((part, index) => (index % 2 ? '([^/]+)' : escapeRegExp(part))).join('')}$`);
  return tree.listFilesUnder(posix.dirname(directory)).flatMap((file) => {
    const values = pattern.exec(file)?.slice(1);
    return values ? fillIn(Object.fromEntries(fieldNames.map((name, index) => [name, values[index] ?? '']))) : [];
  });
}

/** The responses of a fixed mock, or else a clause that says why skillgate cannot serve it. */
function readResponses(mock: DocumentNode, tree: FileTree): McpResponse[] | string {
  const { type, error, body } = mock.parse(mockSchema);
  if (type === 'agent' || mock.file.endsWith('/_server.md')) return 'is answered by a model (type: agent)';
  const [unsupportedKey] = findUnsupportedKeys(mock, { supported: Object.keys(mockSchema.shape) });
  if (unsupportedKey) return `sets "${unsupportedKey}"`;
  const { fieldSchemas, fieldPatterns } = readExpectations(mock.get('expect'));
  const variants = expandBody(mock, body, tree);
  if (!variants) return 'includes several files whose paths depend on the input';
  return variants.map(({ text, fieldValues }) => {
    // A number in the input names a file as a string does.
    const valueSchemas = Object.entries(fieldValues).map(([path, value]) =>
      createFieldSchema(path, { enum: String(Number(value)) === value ? [value, Number(value)] : [value] }),
    );
    const schemas = [...fieldSchemas, ...valueSchemas];
    return { inputSchema: schemas.length > 0 ? { allOf: schemas } : undefined, fieldPatterns, text, isError: error };
  });
}

/** The description and schema of `toolName` in a saved `tools/list` response. */
function findToolDefinition(tree: FileTree, file: string | undefined, toolName: string): Partial<McpToolMock> {
  if (!file) return {};
  const root = openDocument(tree, file);
  const tools = (Array.isArray(root.value) ? root : root.get('tools')).parse(toolListSchema);
  const { description, inputSchema } = tools.find(({ name }) => name === toolName) ?? {};
  return { description, inputSchema };
}

/** Reads the `mocks/<server>/<tool>.md` files that apply to the `claude plugin eval` case in `caseDirectory`. */
export function readPluginEvalMocks(caseDirectory: string, context: ParseContext) {
  const { tree } = context;
  const files = findMockFiles(caseDirectory, context);
  const servers = new Map<string, McpMocks[string]>();
  const assertions: ParsedAssertion[] = [];
  for (const [relativePath, file] of files) {
    const { dir: serverName, name: toolName, ext } = posix.parse(relativePath);
    if (ext !== '.md') continue;
    const mock = openDocument(tree, file);
    if (![serverName, toolName].every((name) => mcpNameSchema.safeParse(name).success))
      throw mock.createError(
        'The name of a mocked server or tool may contain only letters, digits, "_", "." and "-". Rename it.',
      );
    const responses = readResponses(mock, tree);
    if (typeof responses === 'string')
      return { assertions: [], skipReason: `Its mock ${file} ${responses}, which skillgate does not support.` };
    const definition = findToolDefinition(tree, files.get(`${serverName}/_tools.json`), toolName);
    servers.set(serverName, { ...servers.get(serverName), [toolName]: { ...definition, responses } });
    if (mock.get('expect').members.length === 0) continue;
    assertions.push(
      createTypedAssertion(
        { type: 'mock_calls', value: `mcp__${serverName}__${toolName}`, expectedCount: 0, unmatchedOnly: true },
        `Every call of ${toolName} has the input that its mock expects`,
      ),
    );
  }
  return { mcpMocks: servers.size > 0 ? Object.fromEntries(servers) : undefined, assertions };
}
