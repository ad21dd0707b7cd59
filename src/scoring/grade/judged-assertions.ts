import type { Assertion } from '../../catalog/assertions/assertion.ts';
import { type AnswerCase, type BuildCase, isJudged } from '../../catalog/evals/case.ts';
import type { SkillRevision } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { createNameMatcher } from '../../record/file-mentions.ts';
import type { FileReader } from '../../record/saved-files.ts';
import type { ArmName } from '../../record/schema.ts';
import { type AssertionResult, addUsage, type Evidence, NO_USAGE, type Usage } from '../../record/trial.ts';
import { isImage } from './evidence/attachments.ts';
import type { UnavailableFile } from './evidence/file-sections.ts';
import { SkillTraces } from './evidence/skill-traces.ts';
import type { Judge, JudgeCache } from './judge/judge.ts';
import { createGradingRequest, getVerdictField, type JudgeAnswer, type Verdict } from './judge/prompts.ts';
import {
  evaluateLoadRequirement,
  type LoadRequirement,
  parseLoadAssertion,
  resolveSkillName,
  UNREPORTED_LOAD_FAULT,
} from './skill-load-assertions.ts';

export interface JudgingContext {
  judge: Judge;
  memory?: JudgeCache;
  /** The name of the skill under test. */
  skill: string;
  /** The installed revision of the skill. */
  revision?: SkillRevision;
  arm?: ArmName;
  readFile?: FileReader;
}

export interface JudgedTrial {
  /** Has no entry for an assertion that is undecided, or that does not apply to the arm. */
  results: Map<Assertion, AssertionResult>;
  answer?: JudgeAnswer;
  /** Why the judge gave no answer, or why an assertion is undecided. */
  fault?: Fault;
  spent: Usage;
}

const IMAGE_SUBJECT =
  /^the (?:[\w-]+ ){0,2}(?:image|picture|photo|chart|plot|graph|diagram|screenshot|logo|png|jpe?g|gif)s?\b/i;
const EXISTENCE_CLAIM =
  /^(?:the agent )?(?:creates?|created|writes?|wrote|produces?|produced|saves?|saved|generates?|generated) (?:an? |the )?(?:\w+ ){0,3}\S+\.\w+\W*$|\S (?:exists|(?:is|was) (?:created|written|produced|saved))\W*$/i;

/** Finds the file without which `assertion` cannot be decided. */
function findMissingFile(
  { text }: Assertion,
  { missing_file: missingPath }: Verdict,
  { unavailableFiles, attachments = [] }: ReturnType<typeof createGradingRequest>,
): UnavailableFile | undefined {
  const isReported = createNameMatcher(missingPath ?? '');
  const isNamed = createNameMatcher(text);
  // A judge is apt to guess what an image shows from the code that drew it, so its report alone is not enough.
  const isSubjectImage = ({ file }: UnavailableFile) =>
    isImage(file) &&
    !EXISTENCE_CLAIM.test(text) &&
    (isNamed(file) || (attachments.length === 0 && IMAGE_SUBJECT.test(text)));
  return unavailableFiles.find(({ file }) => isReported(file)) ?? unavailableFiles.find(isSubjectImage);
}

function createMissingFileFault({ text }: Assertion, { file, reason }: UnavailableFile): Fault {
  return {
    kind: 'judge',
    cause: `The assertion "${text}" depends on ${file.path}, which the judge cannot examine: ${reason.replace(/\.$/, '')}.`,
    remedy:
      'Check the file with a typed assertion or a command, or make it smaller. Only a judge on the Anthropic API takes images and PDFs.',
  };
}

/** Sends the trial to the judge. If the API rejects its images or PDFs, sends it again without them. */
async function requestVerdicts(
  createRequest: (unsupportedReason?: string) => ReturnType<typeof createGradingRequest>,
  { judge, memory }: JudgingContext,
) {
  const { acceptsAttachments, model } = judge.backend;
  const request = createRequest(acceptsAttachments ? undefined : `${model} runs through a CLI, which takes only text`);
  const result = await judge.sendRequest(request, memory);
  if (!('fault' in result && result.attachmentError)) return { request, result };
  const textRequest = createRequest(`the API rejected the trial's images or PDFs (${result.attachmentError})`);
  const textResult = await judge.sendRequest(textRequest, memory);
  return { request: textRequest, result: { ...textResult, spent: addUsage([result.spent, textResult.spent]) } };
}

/**
 * Decides the assertions that are written as sentences. The judge never sees whether a skill was loaded, so the
 * transcript decides that part of an assertion.
 */
export async function judgeTrial(
  evalCase: AnswerCase | BuildCase,
  evidence: Evidence,
  context: JudgingContext,
): Promise<JudgedTrial> {
  const skillName = evidence.skillName ?? context.skill;
  const skillNames = [skillName, ...(evalCase.siblingNames ?? []), ...(evidence.skillsLoaded ?? [])];
  const caseText = [...evalCase.turns, ...evalCase.assertions.map(({ text }) => text)].join('\n');
  const traces = new SkillTraces({ name: skillName, revision: context.revision }, evidence, caseText);
  const evaluateLoad = (requirement: LoadRequirement) =>
    evaluateLoadRequirement(
      requirement,
      evidence,
      traces,
      evalCase.load === 'explicit' && requirement.skillName === skillName,
    );
  // As for typed assertions, the arm without the skill is not graded on loading it.
  const isApplicable = (requirement: LoadRequirement) =>
    context.arm !== 'no-skill' || requirement.skillName !== skillName;

  // Where a SKILL.md is an input or a result of the task, an assertion may well mean that file.
  const hasSkillFile = evidence.files.some(({ path }) => /(^|\/)SKILL\.md$/.test(path));
  const sentences = evalCase.assertions.filter(isJudged);
  const requirements = new Map(
    sentences.flatMap((assertion) => {
      const isAmbiguous = hasSkillFile && /SKILL\.md/i.test(assertion.text) && !assertion.text.includes(skillName);
      const requirement = isAmbiguous ? undefined : parseLoadAssertion(assertion.text, skillNames);
      return requirement ? [[assertion, requirement] as const] : [];
    }),
  );
  const results = new Map<Assertion, AssertionResult>();
  for (const [assertion, requirement] of requirements) {
    const isNeeded = isApplicable(requirement) || requirements.size === evalCase.assertions.length;
    if (isNeeded) results.set(assertion, { text: assertion.text, by: 'code', ...evaluateLoad(requirement) });
  }

  const assertions = sentences.filter((assertion) => !requirements.has(assertion));
  if (assertions.length === 0 && evalCase.kind === 'answer') return { results, spent: NO_USAGE };
  const { request, result } = await requestVerdicts(
    (unsupportedReason) =>
      createGradingRequest(evalCase, assertions, evidence, { traces, readFile: context.readFile, unsupportedReason }),
    context,
  );
  if ('fault' in result) return { results, fault: result.fault, spent: result.spent };

  const faults: Fault[] = [];
  for (const [index, assertion] of assertions.entries()) {
    const verdict = result.answer[getVerdictField(index)] as Verdict;
    const missingFile = findMissingFile(assertion, verdict, request);
    const { skill_load: expectation = 'none', skill_name: requiredName = '' } = verdict;
    const requirement =
      expectation === 'none' ? undefined : { expectation, skillName: resolveSkillName(requiredName, skillNames) };
    if (missingFile) faults.push(createMissingFileFault(assertion, missingFile));
    else if (requirement && evidence.skillsLoaded === null) faults.push(UNREPORTED_LOAD_FAULT);
    else {
      const load = requirement && isApplicable(requirement) ? evaluateLoad(requirement) : undefined;
      const { text } = assertion;
      const explanation = load ? `${load.evidence} ${verdict.evidence}` : verdict.evidence;
      const decision = { by: 'judge', passed: verdict.pass, evidence: explanation } as const;
      results.set(assertion, { text, ...(load?.passed === false ? { by: 'code', ...load } : decision) });
    }
  }
  return { results, answer: result.answer, fault: faults[0], spent: result.spent };
}
