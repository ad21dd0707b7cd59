import type { Fault } from '../../core/errors.ts';
import type { ArmName } from '../../record/schema.ts';
import { ASSERTION_TRAITS, type Assertion, type Capability } from '../assertions/assertion.ts';
import type { CommandMock, McpMocks, SimulatedUser } from './mocks.ts';

/** A file or directory placed in the workspace at `to`. `from` is relative to the repository root. */
export type InputFile = { to: string; from: string } | { to: string; content: string };

export type McpServer =
  { command: string; args: string[]; env: Record<string, string> } | { url: string; headers: Record<string, string> };

interface Task {
  /** Unique within the skill. */
  id: string;
  /** A label beside the id, which `--case` also accepts. */
  name?: string;
  source: { file: string; line?: number };
  /** The user's messages, in one conversation. */
  turns: string[];
  files: InputFile[];
  /** A shell command that runs in the workspace before the agent starts. */
  setup?: string;
  /** `granted` is for formats that cannot list secrets: the case gets all that the user granted. */
  secrets: string[] | 'granted';
  /** Tools beyond the agent's default set. */
  tools: string[];
  mcpServers: Record<string, McpServer>;
  /** With `repository`, the trial starts in a git checkout of the repository. The default is the skill's setting. */
  workspace?: 'empty' | 'repository';
  /** Environment variables that are not secrets. */
  env?: Record<string, string>;
  /** The names or paths of other skills that the case uses or routes to. They are installed in every arm. */
  siblingNames?: string[];
  user?: SimulatedUser;
  commandMocks?: CommandMock[];
  mcpMocks?: McpMocks;
  /** The author's description of a good result, for reports. */
  expectedOutput?: string;
  /** The case runs and is reported, but does not gate. */
  draft?: true;
  /** Why the case cannot run faithfully. It is then listed, and left out of the score. */
  skipped?: string;
  /** The paths at which its missing inputs were looked for. */
  missingInputPaths?: string[];
}

interface GradedTask extends Task {
  load: 'explicit' | 'auto';
  assertions: Assertion[];
  /** Background for the judge, such as the audience or the expected output. */
  judgeNotes?: string;
}

export interface AnswerCase extends GradedTask {
  kind: 'answer';
  /** Copied in after the agent has finished, for the commands of the assertions. */
  gradingFiles?: InputFile[];
}

export interface BuildCase extends GradedTask {
  kind: 'build';
  /** `cwd` is relative to the workspace; `files` are copied in only after the agent has finished. */
  test: { command: string; cwd: string; files: InputFile[] };
  wrongKeyCheck: boolean;
}

export interface TriggerCase extends Task {
  kind: 'trigger';
  shouldTrigger: boolean;
  /** The name of the skill that the agent must load instead of the skill under test. */
  expectedSibling?: string;
}

export type Case = AnswerCase | BuildCase | TriggerCase;

/** The files that only the case's tests and commands see. */
export function getTestFiles(evalCase: Case): InputFile[] {
  if (evalCase.kind === 'trigger') return [];
  return evalCase.kind === 'build' ? evalCase.test.files : (evalCase.gradingFiles ?? []);
}

export function getAssertionCommands({ assertions }: AnswerCase | BuildCase): string[] {
  return [
    ...new Set(assertions.flatMap((assertion) => (assertion.type === 'command_succeeds' ? [assertion.value] : []))),
  ];
}

export function getAssertionPaths({ assertions }: AnswerCase | BuildCase): string[] {
  return assertions.flatMap((assertion) => ('path' in assertion ? [assertion.path] : []));
}

export const isJudged = ({ type }: Assertion) => type === 'judged';

export const needsJudge = (evalCase: Case) => evalCase.kind === 'answer' && evalCase.assertions.some(isJudged);

/** The case as an arm is graded on it. Whether the skill was loaded is no fair question where there is none. */
export function getCaseForArm<T extends Case>(evalCase: T, arm: ArmName): T {
  if (arm !== 'no-skill' || evalCase.kind === 'trigger') return evalCase;
  return {
    ...evalCase,
    assertions: evalCase.assertions.filter(({ type }) => ASSERTION_TRAITS[type].target !== 'skill'),
  };
}

const CAPABILITY_DESCRIPTIONS: Record<Capability, string> = {
  reportsToolCalls: 'its tool calls',
  reportsSkillLoads: 'which skills it loads',
};

/** Whether `assertion` counts only calls of mocked MCP tools, which the mock servers report for every agent. */
function isAboutMcpMocks(assertion: Assertion, { mcpMocks = {} }: Case): boolean {
  const isMocked = ({ value }: { value: string }) =>
    Object.keys(mcpMocks).some((server) => value.startsWith(`mcp__${server}__`));
  if (assertion.type === 'tool_order') return isMocked(assertion.before) && isMocked(assertion.after);
  return assertion.type === 'tool_used' && isMocked(assertion);
}

/** The fault for the first assertion in `cases` that requires a capability that `agent` lacks. */
export function findCapabilityFault(
  agent: { name: string } & Record<Capability, boolean>,
  cases: Case[],
): Fault | undefined {
  for (const evalCase of cases) {
    for (const assertion of evalCase.kind === 'trigger' ? [] : evalCase.assertions) {
      const { type, text } = assertion;
      const { requiredCapability } = ASSERTION_TRAITS[type];
      if (!requiredCapability || agent[requiredCapability] || isAboutMcpMocks(assertion, evalCase)) continue;
      return {
        kind: 'evals',
        cause: `The agent "${agent.name}" does not report ${CAPABILITY_DESCRIPTIONS[requiredCapability]}, so the assertion "${text}" of the case "${evalCase.id}" cannot be decided.`,
        remedy: 'Run it with an agent that does, such as claude, or choose other cases with --case.',
      };
    }
  }
  return undefined;
}

export const getRunnableCases = ({ cases }: { cases: Case[] }) => cases.filter(({ skipped }) => skipped === undefined);

/** The cases that can run and that decide whether a change is blocked. */
export const getGatingCases = (skill: { cases: Case[] }) => getRunnableCases(skill).filter(({ draft }) => !draft);

/** The items whose cases make up a skill's score: those that are not drafts, or all of them if all are drafts. */
export function filterScoredCases<Item extends { case: Pick<Case, 'draft'> }>(items: Item[]): Item[] {
  const gatingItems = items.filter((item) => !item.case.draft);
  return gatingItems.length > 0 ? gatingItems : items;
}
