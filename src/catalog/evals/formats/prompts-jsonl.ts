import * as z from 'zod';
import { createMappingSchema, textListSchema, textSchema } from '../parser/mapping-schema.ts';
import type { EvalFormat } from './format.ts';
import { describeUnsupportedKeys, findUnsupportedKeys, type SupportedKeys } from './supported-keys.ts';

const TEST_COMMANDS: Record<string, string> = {
  typescript: 'bun test',
  javascript: 'bun test',
  python: 'uv run pytest',
};

/** `hint` and `reference` are for a model grader, and here the tests alone decide. */
const LINE_KEYS: SupportedKeys = {
  supported: ['id', 'input', 'metadata'],
  ignored: ['hint', 'reference', 'timeout', 'name', 'description', 'tags'],
};

const lineSchema = createMappingSchema({
  id: textSchema,
  input: textListSchema,
  metadata: z.object({ cwd: textSchema.optional(), language: textSchema.optional() }).default({}),
});

/** One build case a line, whose id is its skill's name with an optional suffix. */
export const promptsJsonl: EvalFormat = {
  matches: (root) =>
    root.file.endsWith('.jsonl') &&
    root.items.some((line) => line.get('input').present && line.get('metadata').get('cwd', 'language').present),
  read: (root) =>
    root.getItems((node) => {
      const { id, input, metadata } = node.read(lineSchema);
      const language = metadata.language?.toLowerCase() ?? (id.endsWith('-python') ? 'python' : 'typescript');
      const command = TEST_COMMANDS[language];
      return {
        at: node,
        id,
        // The longest name first: `api-client-python` is `api-client`'s before it is `api`'s.
        skills: id.split('-').map((_, dropped, words) => words.slice(0, words.length - dropped).join('-')),
        turns: input,
        test: { command: command ?? '', cwd: metadata.cwd },
        secrets: 'granted' as const,
        skipped: command
          ? describeUnsupportedKeys(findUnsupportedKeys(node, LINE_KEYS))
          : `No test command is known for ${language}. Move it to evals.yaml, with a test.`,
      };
    }),
};
