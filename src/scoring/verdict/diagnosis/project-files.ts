import type { Case } from '../../../catalog/evals/case.ts';
import { formatCode, formatList } from '../../../core/text.ts';
import { getGradedCaseTrials } from '../../../record/queries.ts';
import type { Diagnosis, SkillResult } from '../../../record/schema.ts';
import type { GradedTrial } from '../../../record/trial.ts';

const MISSING_FILE_ERROR = /no such file|does not exist|cannot find|could not find|not found/i;
const PATH_TOKEN = /[\w@./-]+/g;
/** Everything up to the trial's workspace directory, in an absolute path. */
const WORKSPACE_PREFIX = /^(\/(.*?\/)?workspace|\.)\//;
const MAX_LINE_LENGTH = 1000;
const MAX_LISTED_CASES = 3;

/** The other diagnoses name a cause that an empty workspace cannot explain. */
const UNEXPLAINED_KINDS: Diagnosis['kind'][] = ['undecided', 'unstable', 'already-broken'];

/** The workspace paths that the errors of the trial's tool calls and tests report as missing. */
function findMissingPaths({ evidence: { turns, tests } }: GradedTrial): string[] {
  const failedCalls = turns.flatMap(({ toolCalls }) => toolCalls).filter(({ failed }) => failed);
  const errorLines = [...failedCalls, ...(tests && tests.result !== 'passed' ? [tests] : [])]
    .flatMap(({ output }) => output.split('\n'))
    .filter((line) => line.length <= MAX_LINE_LENGTH && MISSING_FILE_ERROR.test(line));
  // The error of a read tool does not repeat the path.
  const readInputs = failedCalls
    .filter(({ name, output }) => name === 'Read' && MISSING_FILE_ERROR.test(output))
    .map(({ input }) => input.slice(0, MAX_LINE_LENGTH));
  return [...errorLines, ...readInputs]
    .flatMap((text) => text.match(PATH_TOKEN) ?? [])
    .map((token) => token.replace(WORKSPACE_PREFIX, ''))
    .filter((path) => /[./]/.test(path));
}

/**
 * Adds evidence for each failed case whose trials did not find a file for which `isProjectFile` is true. This is no
 * fault, because an agent also probes for files that it does not need.
 */
export function addProjectFileEvidence(
  diagnosis: Diagnosis,
  result: SkillResult,
  cases: Case[],
  isProjectFile: (path: string) => boolean,
): Diagnosis {
  if (!UNEXPLAINED_KINDS.includes(diagnosis.kind)) return diagnosis;
  const failedIds = new Set(result.gates.flatMap((gate) => (gate.status === 'failed' ? gate.cases : [])));
  const casesById = new Map(cases.map((evalCase) => [evalCase.id, evalCase]));
  const lines = result.cases.flatMap((caseResult) => {
    const evalCase = casesById.get(caseResult.id);
    if (!evalCase || !failedIds.has(evalCase.id) || evalCase.kind === 'trigger') return [];
    if (evalCase.workspace === 'repository') return [];
    const failedTrials = getGradedCaseTrials(caseResult).filter(({ passed }) => !passed);
    const paths = [...new Set(failedTrials.flatMap(findMissingPaths))].filter(isProjectFile);
    if (paths.length === 0) return [];
    return `The workspace of ${formatCode(evalCase.id)} lacked ${formatList(paths.map(formatCode))}, which the repository has. If the case needs the project's files, add \`workspace: repository\` to it in ${formatCode(evalCase.source.file)}.`;
  });
  return { ...diagnosis, evidence: [...lines.slice(0, MAX_LISTED_CASES), ...diagnosis.evidence] };
}
