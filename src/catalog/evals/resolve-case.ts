import { posix } from 'node:path';
import { isOutsideRepository } from '../../core/paths.ts';
import { createDiagnostic, type RuleId } from '../../core/rules.ts';
import type { Diagnostic } from '../../record/schema.ts';
import { ASSERTION_TRAITS, type Assertion } from '../assertions/assertion.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { Case } from './case.ts';
import { createJudgedAssertion, createSkillLoadAssertion } from './formats/assertion-builders.ts';
import type { ParsedCase } from './formats/format.ts';
import type { DocumentNode } from './parser/node.ts';
import { resolvePromptPaths } from './prompt-paths.ts';
import { addMountedInputs, relocateInputs } from './relocate-inputs.ts';
import { findInputs } from './resolve-inputs.ts';
import { type SkillInfo, SkillReferences } from './resolve-skills.ts';
import { canPassWithoutAction } from './trivial-case.ts';

export interface CaseContext {
  tree: FileTree;
  /** The skill under test. */
  skill: SkillInfo;
  /** Finds a skill of the repository by its name or path. */
  findSkill(reference: string): SkillInfo | undefined;
  /** The `workspace` setting of the skill. */
  defaultWorkspace?: Case['workspace'];
  /** The `tools` setting of the skill, which adds to the tools of each case. */
  skillTools?: string[];
}

interface SkipReason {
  at: DocumentNode;
  reason: string;
  rule?: RuleId;
}

const ABOUT_LOADING = /trigger|activat|invok|\b(load|fire|skill)|触发/i;

/** Decides what a case is graded on. `shouldTrigger` is set only if it is a trigger case. */
function resolveGrading(parsedCase: ParsedCase, references: SkillReferences) {
  const { graders = [], expected = '', expectedSkill, test } = parsedCase;
  const hasNoGraders = graders.length === 0 && !test;
  const expectsSibling = expectedSkill !== undefined && !references.isOwner(expectedSkill);
  const isLabeledBySkill = hasNoGraders && !expected && expectedSkill !== undefined;
  const shouldTrigger = parsedCase.shouldTrigger ?? (isLabeledBySkill ? !expectsSibling : undefined);
  // In a trigger case, the expected output only restates whether the skill loads.
  const describesAnswer = shouldTrigger === undefined || (shouldTrigger && !ABOUT_LOADING.test(expected));
  const judgesExpected = hasNoGraders && expected !== '' && describesAnswer;
  const isTrigger = hasNoGraders && shouldTrigger !== undefined && !judgesExpected;
  const assertions = [
    ...(judgesExpected ? [createJudgedAssertion(`Meets this expectation: ${expected}`)] : graders),
    ...(shouldTrigger === undefined ? [] : [createSkillLoadAssertion([], shouldTrigger)]),
    ...(expectsSibling && !isTrigger ? [createSkillLoadAssertion([expectedSkill], true)] : []),
  ].map((assertion) => references.resolveAssertion(assertion));
  const checksLoading = assertions.some(({ type }) => type !== 'foreign' && ASSERTION_TRAITS[type].target === 'skill');
  const notes = [parsedCase.notes, expected && !judgesExpected && `Expected output: ${expected}`].filter(Boolean);
  return {
    shouldTrigger: isTrigger ? shouldTrigger : undefined,
    unsupportedReasons: assertions.flatMap((assertion) => (assertion.type === 'foreign' ? assertion.reason : [])),
    load: parsedCase.load ?? (checksLoading ? 'auto' : 'explicit'),
    // A skipped case keeps a placeholder for each unsupported assertion, so that all of them are listed.
    assertions: assertions.map(
      (assertion): Assertion => (assertion.type === 'foreign' ? { type: 'judged', text: assertion.text } : assertion),
    ),
    judgeNotes: notes.join('\n') || undefined,
  };
}

/**
 * Completes a parsed case, now that its skill is known. `paths` are the paths of its inputs.
 * Throws an EvalParseError for a path that leads out of the repository or the workspace.
 */
export function resolveCase(
  { tree, skill, findSkill, defaultWorkspace, skillTools = [] }: CaseContext,
  writtenCase: ParsedCase,
  id: string,
): { evalCase: Case; problems: Diagnostic[]; paths: string[] } {
  const listedCase = addMountedInputs(tree, writtenCase);
  const inputs = findInputs(tree, skill.path, listedCase, listedCase.inputs ?? []);
  const { parsedCase, inputs: inputFiles } = relocateInputs(tree, listedCase, inputs.files, inputs.movableFiles);
  const { at: node, test, expectedSkill, requiredSkills = [], optionalSkills = [] } = parsedCase;
  const testInputs = findInputs(tree, skill.path, parsedCase, test?.inputs ?? parsedCase.gradingInputs ?? []);
  const missingInputs = [...inputs.missing, ...testInputs.missing];
  const cwd = posix.normalize(test?.cwd ?? '.');
  if (isOutsideRepository(cwd))
    throw node.createError(`The tests are to run in ${cwd}, outside the workspace. Give a relative path.`);

  const references = new SkillReferences(skill, findSkill);
  references.addSiblings([expectedSkill ?? [], requiredSkills, optionalSkills].flat());
  const { shouldTrigger, unsupportedReasons, ...grading } = resolveGrading(parsedCase, references);
  const isTrigger = shouldTrigger !== undefined;
  const workspace = parsedCase.workspace ?? defaultWorkspace;
  const promptPaths = isTrigger
    ? { inputs: [], missingPaths: [] }
    : resolvePromptPaths({
        tree,
        skillPath: skill.path,
        parsedCase,
        inputs: inputFiles,
        movableInputs: inputFiles.filter((file) => inputs.movableFiles.includes(file)),
        testFiles: testInputs.files,
        startsInRepository: workspace === 'repository',
      });

  const toSkipReasons = (reason: string | false | undefined, rule?: RuleId): SkipReason[] =>
    reason ? [{ at: node, reason, rule }] : [];
  const [skip]: SkipReason[] = [
    ...toSkipReasons(parsedCase.skipped ?? unsupportedReasons[0] ?? references.checkRequiredSkills(parsedCase)),
    ...missingInputs,
    ...toSkipReasons(
      grading.assertions.length === 0 &&
        !test &&
        'It has nothing to grade. Add assertions, an expected_output or a test.',
    ),
    ...toSkipReasons(
      (isTrigger || grading.load === 'auto') && references.checkModelInvocation(parsedCase),
      'model-invocation-disabled',
    ),
  ];
  const missingInputPaths = missingInputs.flatMap(({ paths = [] }) => paths);
  const commonFields = {
    id,
    name: parsedCase.name,
    source: {
      file: node.file,
      get line() {
        return node.line;
      },
    },
    turns: parsedCase.turns,
    files: [...inputFiles, ...promptPaths.inputs],
    setup: parsedCase.setup,
    secrets: parsedCase.secrets ?? [],
    tools: [...new Set([...(parsedCase.tools ?? []), ...skillTools])],
    mcpServers: parsedCase.mcpServers ?? {},
    workspace,
    env: parsedCase.env,
    siblingNames: references.siblingNames,
    user: parsedCase.user,
    commandMocks: parsedCase.commandMocks,
    mcpMocks: parsedCase.mcpMocks,
    expectedOutput: parsedCase.expected,
    ...(parsedCase.draft && { draft: true as const }),
    skipped: skip?.reason,
    ...(missingInputPaths.length > 0 && { missingInputPaths }),
  };
  let evalCase: Case;
  if (isTrigger) {
    const expectedSibling = !shouldTrigger && expectedSkill && references.findLoadableSibling(expectedSkill);
    evalCase = { kind: 'trigger', ...commonFields, shouldTrigger, ...(expectedSibling && { expectedSibling }) };
  } else if (!test) {
    const gradingFiles = testInputs.files;
    evalCase = { kind: 'answer', ...commonFields, ...grading, ...(gradingFiles.length > 0 && { gradingFiles }) };
  } else {
    const buildTest = { command: test.command, cwd, files: testInputs.files };
    evalCase = {
      kind: 'build',
      ...commonFields,
      ...grading,
      test: buildTest,
      wrongKeyCheck: parsedCase.wrongKeyCheck ?? true,
    };
  }

  const paths = [...inputs.paths, ...testInputs.paths, ...promptPaths.inputs.map(({ from }) => from)];
  if (skip) {
    const message = `Case "${id}" is left out of the score. ${skip.reason}`;
    return { evalCase, paths, problems: [createDiagnostic(skip.rule ?? 'skipped-case', skip.at, message)] };
  }
  const problems = promptPaths.missingPaths.map(({ path, remedy }) =>
    createDiagnostic(
      'prompt-path',
      node,
      `The prompt of "${id}" names ${path}, which is not in the workspace. ${remedy}`,
    ),
  );
  if (evalCase.kind === 'answer' && canPassWithoutAction(tree, evalCase)) {
    const message = `Case "${id}" proves nothing: an agent that does nothing passes every assertion. Add one that an empty reply fails.`;
    problems.push(createDiagnostic('trivial-case', node, message));
  }
  return { evalCase, paths, problems };
}
