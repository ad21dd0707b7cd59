import type { AnswerCase, BuildCase } from '../../../catalog/evals/case.ts';
import { TEST_FILE } from '../../../execution/test-runners/parse-output.ts';
import { getToolInputText } from '../../../record/file-mentions.ts';
import type { Evidence } from '../../../record/trial.ts';
import type { AttachmentOptions } from './attachments.ts';
import { createFileSections } from './file-sections.ts';
import { formatPromptSections, type PromptSection } from './sections.ts';
import type { SkillTraces } from './skill-traces.ts';
import { createTranscriptSections } from './transcript-sections.ts';

export interface ExhibitOptions extends AttachmentOptions {
  traces: SkillTraces;
}

function createTestMatcher({ test }: BuildCase): (path: string) => boolean {
  const testPaths = test.files.map(({ to }) => to.replace(/^\.\/|\/$/g, ''));
  return (path) => testPaths.some((testPath) => `${path}/`.startsWith(`${testPath}/`)) || TEST_FILE.test(path);
}

/** Returns all that the judge is shown of a trial, within `maxTokens`, and the files that it cannot examine completely. */
export function createExhibits(
  evalCase: AnswerCase | BuildCase,
  evidence: Evidence,
  { traces, ...attachmentOptions }: ExhibitOptions,
  maxTokens: number,
) {
  const { judgeNotes = '', assertions } = evalCase;
  const prompts = evidence.turns.map(({ prompt }) => prompt);
  const { sections, attachments, attachmentTokens, unavailableFiles } = createFileSections(evidence, traces, {
    ...attachmentOptions,
    assertionText: assertions.flatMap(({ type, text }) => (type === 'judged' ? text : [])).join('\n'),
    referenceText: [judgeNotes, ...prompts, getToolInputText(evidence.turns)].join('\n'),
    isEssential: evalCase.kind === 'build' ? createTestMatcher(evalCase) : undefined,
  });

  const allSections: PromptSection[] = [...createTranscriptSections(evidence, traces, sections), ...sections];
  if (judgeNotes) {
    const label = "background from the task's author, which the agent did not see";
    allSections.unshift({ kind: 'subject', label, text: judgeNotes });
  }
  if (evalCase.kind === 'build') {
    const label = `output of the test command ${JSON.stringify(evalCase.test.command)}, which passed`;
    allSections.push({ kind: 'subject', label, text: traces.stripPaths(evidence.tests?.output ?? '') });
  }

  const { text, cutPaths } = formatPromptSections(allSections, maxTokens - attachmentTokens);
  const cutPathSet = new Set(cutPaths);
  const cutFiles = evidence.files.filter(({ path }) => cutPathSet.has(path));
  return {
    text,
    attachments,
    unavailableFiles: [
      ...cutFiles.map((file) => ({ file, reason: 'it is too long to show whole' })),
      ...unavailableFiles,
    ],
  };
}
