import { FaultError } from '../../core/errors.ts';
import { NO_USAGE, type WorkspaceFile } from '../../record/trial.ts';
import { ASSERTION_TRAITS } from '../assertions/assertion.ts';
import { evaluateAssertion } from '../assertions/evaluate.ts';
import type { ObservedEvidence } from '../assertions/outcome.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { AnswerCase, InputFile } from './case.ts';

const NO_OP_COMMANDS = ['true', 'exit 0', ':'];

function readInitialWorkspace(tree: FileTree, inputs: InputFile[]): WorkspaceFile[] {
  const createFile = (path: string, text: unknown) => ({
    path: path.replace(/^\.\//, ''),
    bytes: 0,
    text: typeof text === 'string' ? text : null,
    cut: typeof text !== 'string',
    written: false,
  });
  return inputs.flatMap((input) => {
    if ('content' in input) return createFile(input.to, input.content);
    if (!tree.isDirectory(input.from)) return createFile(input.to, tree.read(input.from, 1));
    return tree
      .listFilesUnder(input.from)
      .map((path) => createFile(input.to + path.slice(input.from.length), tree.read(path, 1)));
  });
}

/** Whether a trial with an empty reply and no tool calls is certain to pass every assertion. */
export function canPassWithoutAction(tree: FileTree, { assertions, files, setup, workspace }: AnswerCase): boolean {
  const typedAssertions = assertions.filter((assertion) => assertion.type !== 'judged');
  // A case about not loading the skill asks the agent to do nothing.
  if (typedAssertions.length < assertions.length || assertions.some(({ type }) => type === 'skill_not_loaded'))
    return false;
  const readsFiles = assertions.some(({ type }) => ['file', 'fileContent'].includes(ASSERTION_TRAITS[type].target));
  if (readsFiles && (setup || workspace === 'repository')) return false;
  const idleEvidence: ObservedEvidence = {
    turns: [],
    files: readsFiles ? readInitialWorkspace(tree, files) : [],
    commands: NO_OP_COMMANDS.map((command) => ({ command, result: 'passed', output: '' })),
    skillsLoaded: [],
    durationMs: 0,
    usage: { ...NO_USAGE, calls: 1, inputTokens: 1 },
  };
  try {
    return typedAssertions.every((assertion) => evaluateAssertion(assertion, idleEvidence).passed);
  } catch (error) {
    if (error instanceof FaultError) return false;
    throw error;
  }
}
