import { posix } from 'node:path';
import { readText } from '../parser/document.ts';
import { createMappingSchema, textSchema, unknownSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import { createJudgedAssertion, createUnsupportedAssertion } from './assertion-builders.ts';
import { type EvalFormat, readInputs } from './format.ts';
import { quoteShellArgument } from './shell-quote.ts';
import {
  describeUnsupportedKeys,
  findUnsupportedKeys,
  rejectGraderKeys,
  type SupportedKeys,
} from './supported-keys.ts';

const RUNNER_SETTINGS = [
  'agent',
  'model',
  'command',
  'provider',
  'trials',
  'timeout',
  'threshold',
  'grader_model',
  'grader_provider',
  'environment',
];
const SUITE_KEYS: SupportedKeys = {
  supported: ['skill', 'defaults', 'tasks'],
  ignored: ['version', 'name', 'description'],
};
const DEFAULTS_KEYS: SupportedKeys = { supported: ['docker'], ignored: [...RUNNER_SETTINGS, 'acp'] };
const TASK_KEYS: SupportedKeys = {
  supported: ['name', 'instruction', 'workspace', 'graders', 'expected', 'docker'],
  ignored: [...RUNNER_SETTINGS, 'solution', 'metadata', 'description'],
};
const DOCKER_KEYS: SupportedKeys = { supported: [], ignored: ['base'] };
const WORKSPACE_KEYS: SupportedKeys = { supported: ['src', 'dest', 'chmod'] };
const RUBRIC_KEYS: SupportedKeys = { supported: ['type', 'rubric'], ignored: ['weight', 'model', 'provider'] };

const taskSchema = createMappingSchema({
  name: textSchema,
  instruction: textSchema,
  workspace: unknownSchema,
  graders: unknownSchema,
});
const graderSchema = createMappingSchema({ type: textSchema, rubric: textSchema.optional() });

/** The command that applies the `chmod` of each item of `workspace`. */
function buildChmodCommand(workspace: DocumentNode): string | undefined {
  const commands = workspace.items.flatMap((item) => {
    const [mode] = item.get('chmod').texts;
    const [path] = item.get('dest').texts;
    return mode && path ? `chmod -- ${quoteShellArgument(mode)} ${quoteShellArgument(path)}` : [];
  });
  return commands.join(' &&\n') || undefined;
}

/** mgechev/skillgrade: `tasks`, each with an instruction, a workspace and graders. */
export const skillgrade: EvalFormat = {
  matches: (root) =>
    root
      .get('tasks')
      .items.some(
        (task) => task.get('$import').present || (task.get('instruction').present && task.get('graders').present),
      ),
  read(root, { tree, claim }) {
    const resolvePath = (path: string) => posix.join(root.file, '..', path);
    for (const directory of ['graders', 'solutions']) claim(resolvePath(directory));
    /** An instruction or a rubric may be the path of a file that holds it. */
    const readTextOrFile = (textOrPath: string) => {
      if (!/^\S+\.\w+$/.test(textOrPath) || !tree.has(resolvePath(textOrPath))) return textOrPath;
      claim(resolvePath(textOrPath));
      return readText(tree, resolvePath(textOrPath));
    };
    return root.get('tasks').getItems((node) => {
      const skills = root.get('skill').texts;
      const skipped = describeUnsupportedKeys([
        ...findUnsupportedKeys(root, SUITE_KEYS),
        ...findUnsupportedKeys(root.get('defaults'), DEFAULTS_KEYS),
        ...findUnsupportedKeys(node, TASK_KEYS),
        ...[root.get('defaults'), node]
          .flatMap((parent) => findUnsupportedKeys(parent.get('docker'), DOCKER_KEYS))
          .map((key) => `docker.${key}`),
        ...node.get('workspace').items.flatMap((item) => findUnsupportedKeys(item, WORKSPACE_KEYS)),
      ]);
      const [importPath] = node.get('$import').texts;
      if (importPath) return { at: node, id: importPath, skills, turns: [''], skipped };
      const { name, instruction } = node.read(taskSchema);
      const expected = node.get('expected');
      return {
        at: node,
        id: name,
        skills,
        turns: [readTextOrFile(instruction)],
        inputs: readInputs(node.get('workspace')),
        setup: buildChmodCommand(node.get('workspace')),
        graders: node.get('graders').items.flatMap((item) => {
          const { type, rubric } = item.read(graderSchema);
          if (type !== 'llm_rubric' || !rubric)
            return createUnsupportedAssertion(type, 'is a script that reports a score to skillgrade');
          const unsupportedKeys = findUnsupportedKeys(item, RUBRIC_KEYS);
          return unsupportedKeys.length > 0
            ? rejectGraderKeys(type, unsupportedKeys)
            : createJudgedAssertion(readTextOrFile(rubric));
        }),
        expected: typeof expected.value === 'string' ? expected.value : JSON.stringify(expected.value ?? undefined),
        skipped,
      };
    });
  },
};
