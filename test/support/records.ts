import { SCHEMA_VERSION } from '../../src/record/schema.ts';
import { addUsage } from '../../src/record/trial.ts';
import { decideSkill, getRunStatus } from '../../src/scoring/verdict/decide.ts';

// Builders for run records. The trials are synthetic; every score, gate and status comes from the product's rules.

export const createUsage = (usd = 0.02) => ({ calls: 2, inputTokens: 5200, outputTokens: 400, usd });

const evidence = ({ prompt = 'Do the task.', reply = 'Done.', toolCalls = [], ...rest } = {}) => ({
  turns: [{ prompt, reply, toolCalls }],
  skillsLoaded: [],
  files: [],
  commands: [],
  durationMs: 12_000,
  usage: createUsage(),
  scripted: false,
  ...rest,
});

/** In each trial's options, `evidence` is what `evidence()` takes, and the rest overrides the trial's own fields. */
const trial = (score, passed, { evidence: evidenceOptions, ...rest }) => ({
  outcome: 'graded',
  cached: false,
  spent: createUsage(),
  score,
  passed,
  checks: [],
  evidence: evidence(evidenceOptions),
  ...rest,
});

/** `assertionResults` has a boolean for each assertion: an array, or an object keyed by assertion text. */
export function createAnswerTrial(assertionResults, options = {}) {
  const checks = Object.entries(assertionResults).map(([key, passed]) => ({
    text: Array.isArray(assertionResults) ? `Assertion ${Number(key) + 1}` : key,
    by: 'judge',
    passed: Boolean(passed),
    evidence: passed ? 'The reply does so.' : 'The reply does not.',
  }));
  const score = checks.filter(({ passed }) => passed).length / checks.length;
  return trial(score, score >= 0.65, { checks, ...options });
}

export function createBuildTrial(passed, { score = 0.95, output = passed ? '# pass 2' : '# fail 2', ...options } = {}) {
  const tests = { command: 'npm test', result: passed ? 'passed' : 'failed', output };
  const outcome = passed
    ? { quality: { judged: true, reasoning: 'The tests assert on real content.' } }
    : { reason: 'The tests failed.' };
  return trial(passed ? score : 0, passed, { ...outcome, ...options, evidence: { tests, ...options.evidence } });
}

export const createTriggerTrial = (passed, skillsLoaded = []) =>
  trial(Number(passed), passed, { evidence: { skillsLoaded } });

export const OUTAGE = { kind: 'outage', cause: 'The model API answered 529.', remedy: 'Run again later.' };

export const createFaultTrial = (fault = OUTAGE) => ({ outcome: 'fault', cached: false, spent: createUsage(0), fault });

/** `trials` are the skill arm's; `without` and `base` are the other arms'. The rest are fields of the case. */
const createCaseBuilder =
  (kind) =>
  (id, trials, { without, base, ...fields } = {}) => ({
    case: { id, kind, ...fields },
    arms: { skill: trials, 'no-skill': without, base },
  });
export const createAnswerCase = createCaseBuilder('answer');
export const createBuildCase = createCaseBuilder('build');
export const createTriggerCase = (id, shouldTrigger, trials) =>
  createCaseBuilder('trigger')(id, trials, { shouldTrigger });

export const CLAUDE = { name: 'claude', version: '2.1.358', model: 'claude-sonnet-5-6' };

/** Without `cases` the skill has no evals. Options that `decideSkill` does not take override the result's fields. */
export function createSkillResult(name, cases, options = {}) {
  const { path = `skills/${name}`, problems = [], agent = CLAUDE, digest = 'digest', ...otherOptions } = options;
  const { threshold = 0.65, requireEvals = false, previousResults, fault, ...overrides } = otherOptions;
  const skill = { name, path, problems, evalFiles: cases ? [`${path}/evals/evals.json`] : [] };
  return {
    ...decideSkill({ skill, agent, digest, cases: cases ?? [], threshold, requireEvals, previousResults, fault }),
    ...overrides,
  };
}

export function createRunRecord(skills, overrides = {}) {
  const record = {
    schemaVersion: SCHEMA_VERSION,
    startedAt: '2027-01-04T06:00:00.000Z',
    durationMs: 83_000,
    commit: '4f2a9c1d0b7e6a5f4c3d2e1f0a9b8c7d6e5f4a3b',
    threshold: 0.65,
    requireEvals: false,
    judgeModel: 'claude-haiku-5-5',
    scripted: false,
    rerunFlags: [],
    weakened: [],
    notes: [],
    problems: [],
    spent: addUsage(skills.map(({ spent }) => spent)),
    skills,
    ...overrides,
  };
  return { status: getRunStatus(record), ...record };
}

export const createList = (length, createItem) => Array.from({ length }, (_, index) => createItem(index));

/** Three answer cases, each run twice, in which `passCount` of four assertions pass. */
export function createAnswerSkill(name, passCount, options) {
  const trials = () => createList(2, () => createAnswerTrial(createList(4, (index) => index < passCount)));
  const without = [createAnswerTrial([false, false, false, false])];
  return createSkillResult(
    name,
    createList(3, (index) => createAnswerCase(`case-${index + 1}`, trials(), { without })),
    options,
  );
}
export const createPassingSkill = (name, options) => createAnswerSkill(name, 4, options);
export const createFailingSkill = (name, options) => createAnswerSkill(name, 1, options);
