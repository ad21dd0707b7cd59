import * as z from 'zod';
import { PUBLIC_TYPES } from '../../../assertions/assertion.ts';
import {
  createMappingSchema,
  flagSchema,
  textListSchema,
  textSchema,
  unknownSchema,
} from '../../parser/mapping-schema.ts';
import type { RawScalar } from '../../parser/node.ts';
import { inputFields } from '../format.ts';
import { mcpServerSchema } from '../mock-fields.ts';
import { environmentFields } from './environment-fields.ts';

const caseFields = {
  id: textSchema.optional().describe('Unique within the skill; the position in the list by default'),
  name: textSchema.optional().describe('A label, which --case also accepts'),
  prompt: textListSchema.describe("The user's message, or a list of them for several turns of one conversation"),
  expected_output: textSchema.optional().describe('What a good answer holds: judged where there are no assertions'),
  test: textSchema.optional().describe('A command that runs the tests. It makes this a build case'),
  test_cwd: textSchema.optional().describe('The directory of the workspace in which the tests run'),
  setup: textListSchema.optional().describe('Shell commands that run in the workspace before the agent starts'),
  secrets: textListSchema.optional().describe('The environment variables that the case needs'),
  load: z.enum(['explicit', 'auto']).optional().describe('auto leaves it to the agent to load the skill'),
  wrong_key_check: flagSchema.optional().describe('false where the tests rightly pass with a wrong key'),
  should_trigger: flagSchema.optional().describe('Whether the prompt should make the agent load the skill'),
  tools: textListSchema.optional().describe("Tools beyond the agent's default set"),
  mcp_servers: z.record(z.string(), mcpServerSchema).optional().describe('MCP servers for the agent, by name'),
  draft: flagSchema.optional().describe('true runs and reports the case, but does not let it block a merge'),
  ...environmentFields,
};

const PROMPT = [
  'prompts',
  'turns',
  'question',
  'query',
  'task',
  'user_prompt',
  'user_message',
  'user_input',
  'instruction',
  'input',
  'request',
  'messages',
  'conversation',
  'q',
];
export const SKILL = ['skill', 'skills', 'skill_path', 'expected_skill', 'target_skill'];

export const caseSchema = createMappingSchema(
  {
    ...caseFields,
    prompt: unknownSchema,
    prompt_file: textSchema.optional(),
    follow_ups: unknownSchema,
    expected_output: unknownSchema,
    setup: unknownSchema,
    files: unknownSchema,
    test_files: unknownSchema,
    assertions: unknownSchema,
    must_include: unknownSchema,
    must_not: unknownSchema,
    must_contain: unknownSchema,
    must_not_contain: unknownSchema,
    skill_name: unknownSchema,
    // In other tools' files, this key can hold the text that the agent is to edit.
    draft: flagSchema.optional().catch(undefined),
    audience: textSchema.optional().catch(undefined),
    context: textSchema.optional().catch(undefined),
  },
  {
    id: ['eval_id', 'case_id'],
    name: ['eval_name', 'title'],
    prompt: PROMPT,
    follow_ups: ['follow_up', 'followups', 'follow_up_prompts'],
    test: ['test_command'],
    expected_output: [
      'ground_truth',
      'expectation',
      'expected',
      'expected_outcome',
      'expected_result',
      'expected_response',
      'expected_answer',
      'expected_outputs',
    ],
    files: ['input_files', 'context_files', 'fixtures', 'fixture', 'attachments'],
    assertions: [
      'expectations',
      'assertion',
      'expected_behavior',
      'expected_behaviors',
      'success_criteria',
      'criteria',
      'rubric',
      'assert',
      'checks',
      'graders',
      'validators',
      'pass_criteria',
    ],
    must_include: ['should_include', 'must_mention'],
    must_not: [
      'should_not',
      'anti_patterns',
      'forbidden',
      'forbidden_behaviors',
      'anti_expectations',
      'negative_assertions',
      'must_not_include',
      'should_not_include',
    ],
    must_contain: ['expected_contains', 'should_contain'],
    must_not_contain: ['expected_not_contains', 'should_not_contain'],
    should_trigger: [
      'should_activate',
      'expect_trigger',
      'expected_trigger',
      'should_fire',
      'should_load',
      'should_invoke',
    ],
    skill_name: SKILL,
  },
  [
    'tests',
    'inputs',
    'content',
    'check',
    'grader',
    'ids',
    'names',
    'tasks',
    'expected_skills',
    'expected_tools',
    'expected_files',
    'expected_input',
    'expect',
    'expects',
    'turn',
    'asset',
    'assets',
    'should_not_trigger',
    'expected_results',
    'message',
    'attachment',
    'prompt_files',
    'test_commands',
    'expected_triggers',
    'users',
    'drafts',
  ],
);

/** The keys of a case that may also be at the top of a file, as defaults. */
export const DEFAULT_FIELDS = [
  ...([
    'expected_output',
    'assertions',
    'test',
    'test_cwd',
    'test_files',
    'wrong_key_check',
    'should_trigger',
  ] as const),
  ...(['load', 'files', 'setup', 'secrets', 'tools', 'mcp_servers'] as const),
  ...(['workspace', 'env', 'user', 'command_mocks', 'mcp_mocks', 'draft'] as const),
];
const DEFAULT_FIELD_MASK = Object.fromEntries(DEFAULT_FIELDS.map((field) => [field, true])) as Record<
  (typeof DEFAULT_FIELDS)[number],
  true
>;

/** Most aliases are omitted: at the top of other tools' files, keys such as `criteria` or `fixtures` are descriptions. */
export const defaultsSchema = createMappingSchema(
  {
    ...caseSchema.schema.pick(DEFAULT_FIELD_MASK).shape,
    // At the top of a file, this key can also be a list of trigger prompts.
    should_trigger: flagSchema.optional().catch(undefined),
  },
  { assertions: ['expectations'] },
  ['tests', 'users', 'drafts', 'file', 'tool', 'assertion', 'expectation', 'expected_outputs', 'should_not_trigger'],
);

export type RawCase = RawScalar<z.infer<typeof caseSchema.schema>>;

const assertion = z.union([
  z.string().describe('A claim about the reply or the files, for the judge'),
  z.looseObject({
    type: z.enum(PUBLIC_TYPES).optional().describe('What code checks; without it, the judge checks the text'),
    text: textSchema.optional().describe('What the judge is to check; for a typed assertion, its label in reports'),
    value: textListSchema.optional().describe('The text, pattern, command, tool or limit'),
    path: textSchema.optional().describe('A file in the workspace, or a glob'),
    flags: textSchema.optional().describe('Flags for a pattern, such as i'),
    case_sensitive: flagSchema.optional().describe('false ignores case'),
    input: textSchema.optional().describe("tool_used: a pattern that the call's input matches"),
    min: z.int().min(0).optional().describe('tool_used: the fewest calls, 1 by default'),
    max: z.int().min(0).optional().describe('tool_used: the most calls'),
  }),
]);
const inputs = z.array(z.union([z.string(), z.looseObject(inputFields)])).optional();

const documentedCaseSchema = z.looseObject({
  ...caseFields,
  files: inputs.describe('Files and directories that are in the workspace when the agent starts'),
  test_files: inputs.describe('Files and directories that are copied in only after the agent has finished'),
  assertions: z.array(assertion).optional().describe('The conditions that the trial must satisfy'),
});

/** The native file as editors should guide people to write it. The reader also takes other tools' spellings. */
export const evalFileSchema = z.looseObject({
  skill_name: textSchema.optional().describe("The skill's name, where the file lies outside its directory"),
  ...documentedCaseSchema.pick(DEFAULT_FIELD_MASK).shape,
  should_trigger: z
    .union([flagSchema, z.array(z.unknown())])
    .optional()
    .describe('The default for the cases, or a list of prompts that should make the agent load the skill'),
  evals: z.array(documentedCaseSchema),
});
