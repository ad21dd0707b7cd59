import { type DocumentNode, isMapping } from '../../parser/node.ts';
import { type DEFAULT_FIELDS, defaultsSchema, type RawCase } from './schema.ts';

type DefaultField = (typeof DEFAULT_FIELDS)[number];

/** The case keys at the top of a file, or of a suite in a file. */
export type CaseDefaults = Partial<Record<DefaultField, { value: unknown; nodes: DocumentNode[] }>>;

/** A case adds to these mappings by name. Its value for any other key replaces the default. */
const MERGED_FIELDS: DefaultField[] = ['env', 'mcp_servers', 'mcp_mocks'];

/** These would turn a trigger case into a graded one, so it does not inherit them. */
const GRADING_FIELDS: DefaultField[] = ['assertions', 'expected_output', 'test', 'test_files', 'load'];

function mergeValues(field: DefaultField, defaultValue: unknown, value: unknown): unknown {
  return MERGED_FIELDS.includes(field) && isMapping(defaultValue) && isMapping(value)
    ? { ...defaultValue, ...value }
    : value;
}

/** The defaults that `suite` sets, on top of those of the suite that contains it. */
export function readDefaults(suite: DocumentNode, inherited: CaseDefaults): CaseDefaults {
  const raw = suite.read(defaultsSchema);
  const defaults = { ...inherited };
  for (const field of Object.keys(raw) as (DefaultField | 'at')[]) {
    if (field === 'at' || raw[field] === undefined) continue;
    defaults[field] = { value: mergeValues(field, inherited[field]?.value, raw[field]), nodes: raw.at(field) };
  }
  return defaults;
}

/** Fills in the keys that `raw`, which was read from `node`, does not set. An explicit null removes a default. */
export function applyDefaults(node: DocumentNode, raw: RawCase, defaults: CaseDefaults, hasTriggerLabel: boolean) {
  const isTrigger = hasTriggerLabel && raw.assertions === undefined && raw.test === undefined;
  const values: Record<string, unknown> = {};
  const inheritedNodes = new Map<string, DocumentNode[]>();
  for (const [field, { value, nodes }] of Object.entries(defaults) as [DefaultField, Required<CaseDefaults>['env']][]) {
    if (node.get(field).value === null || (isTrigger && GRADING_FIELDS.includes(field))) continue;
    const isSet = raw[field] !== undefined;
    values[field] = isSet ? mergeValues(field, value, raw[field]) : value;
    if (!isSet) inheritedNodes.set(field, nodes);
  }
  // Default test files apply only to the cases that have a test command.
  if (!(values.test ?? raw.test)) inheritedNodes.delete('test_files');
  return { ...raw, ...values, at: (field) => inheritedNodes.get(field) ?? raw.at(field) } as RawCase;
}
