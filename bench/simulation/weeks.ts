import { hasRegressed } from '../../src/scoring/verdict/decide.ts';
import {
  createAnswerSkill,
  createBinarySkill,
  createSeededRandom,
  createUniformSkill,
  type Random,
  SimulatedHistory,
  type SimulatedSkill,
  sampleCaseCount,
  sampleUniform,
} from './skills.ts';

/** Returns a function that runs a skill's next weekly run. */
function createWeeklyRunner() {
  const history = new SimulatedHistory();
  return (skill: SimulatedSkill) => {
    const { result, trials } = history.addRun(skill, { isWeekly: true });
    return { filed: hasRegressed(result), trials };
  };
}

/** Creates a skill, as a function that samples its cases for the next week. */
type WeeklySkillFactory = (random: Random) => () => SimulatedSkill;

const createSteadySource = (skill: SimulatedSkill) => () => skill;
const createUniformDraw = (random: Random, level: number, radius: number) => () =>
  sampleUniform(random, level - radius, level + radius);

export const HEALTHY: Record<string, WeeklySkillFactory> = {
  'answer, each trial in 0.72-1': (random) =>
    createSteadySource(createUniformSkill('answer', sampleCaseCount(random), createUniformDraw(random, 0.86, 0.14))),
  'answer, each trial 0.72 or 1': (random) =>
    createSteadySource(createUniformSkill('answer', sampleCaseCount(random), () => (random() < 0.5 ? 0.72 : 1))),
  "answer, each skill's level in 0.72-1": (random) => {
    const level = sampleUniform(random, 0.72, 1);
    return createSteadySource(
      createUniformSkill(
        'answer',
        sampleCaseCount(random),
        createUniformDraw(random, level, Math.min(level - 0.72, 1 - level)),
      ),
    );
  },
  "answer, each week's level in 0.72-1": (random) => {
    const count = sampleCaseCount(random);
    return () =>
      createUniformSkill('answer', count, createUniformDraw(random, sampleUniform(random, 0.75, 0.97), 0.03));
  },
  'answer, 4 assertions, q in 0.85-1': (random) =>
    createSteadySource(
      createUniformSkill('answer', sampleCaseCount(random), createAnswerSkill(random, sampleUniform(random, 0.85, 1))),
    ),
  'build, passes and scores 0.72-1': (random) =>
    createSteadySource(createUniformSkill('build', 1, createUniformDraw(random, 0.86, 0.14))),
  'build, passes 95% of trials': (random) =>
    createSteadySource(createUniformSkill('build', 1, createBinarySkill(random, 0.95))),
  'build, passes 85-100% of trials': (random) =>
    createSteadySource(createUniformSkill('build', 1, createBinarySkill(random, sampleUniform(random, 0.85, 1)))),
};

/** The issues opened for 20 unchanged skills in the first year of their history, as a mean over `years` such years. */
export function simulateFalseIssues(createWeeklySkill: WeeklySkillFactory, years: number) {
  const random = createSeededRandom(2027);
  const total = { issues: 0, trials: 0 };
  for (let index = 0; index < 20 * years; index++) {
    const [drawWeeklySkill, runNextWeek] = [createWeeklySkill(random), createWeeklyRunner()];
    for (let week = 0, isIssueOpen = false; week < 52; week++) {
      const { filed, trials } = runNextWeek(drawWeeklySkill());
      total.issues += Number(filed && !isIssueOpen);
      total.trials += trials;
      isIssueOpen = filed;
    }
  }
  return { issues: total.issues / years, trials: total.trials / (20 * years * 52) };
}

type SkillAtLevelFactory = (random: Random, cases: number, level: number) => SimulatedSkill;

export const DROPPING: Record<string, SkillAtLevelFactory> = {
  'answer, trials within 0.14 of the level': (random, cases, level) =>
    createUniformSkill('answer', cases, createUniformDraw(random, level, Math.min(0.14, 1 - level))),
  'answer, 4 assertions': (random, cases, level) =>
    createUniformSkill('answer', cases, createAnswerSkill(random, level)),
  'build, pass share': (random, _, level) => createUniformSkill('build', 1, createBinarySkill(random, level)),
};

/** After `weeks` at 0.95, the fraction of permanent drops to 0.70 that are filed in the first week, and within three weeks. */
export function simulateDetection(createSkillAtLevel: SkillAtLevelFactory, weeks: number, size: number) {
  const random = createSeededRandom(2027);
  const total = { first: 0, withinThree: 0, trials: 0 };
  for (let index = 0; index < size; index++) {
    const [caseCount, runNextWeek] = [sampleCaseCount(random), createWeeklyRunner()];
    for (let week = 0; week < weeks; week++) runNextWeek(createSkillAtLevel(random, caseCount, 0.95));
    const runDroppedSkill = () => runNextWeek(createSkillAtLevel(random, caseCount, 0.7));
    const { filed, trials } = runDroppedSkill();
    total.first += Number(filed);
    total.withinThree += Number(filed || runDroppedSkill().filed || runDroppedSkill().filed);
    total.trials += trials;
  }
  return { first: total.first / size, withinThree: total.withinThree / size, trials: total.trials / size };
}
