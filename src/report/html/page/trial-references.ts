import type { CaseResult, RunRecord, SkillResult } from '../../../record/schema.ts';
import type { Trial } from '../../../record/trial.ts';
import { formatAgentLabel, formatArmLabel } from '../../format.ts';
import { containsMatch } from './search.ts';

/** The trials of one arm of a case under one agent. */
export interface TrialGroup {
  /** Identifies the group in a link: the arm, followed by `@` and the agent for an agent other than the case's. */
  key: string;
  label: string;
  score: number | null;
  trials: Trial[];
  isOtherAgent: boolean;
}

export interface TrialReference {
  group: TrialGroup;
  trialIndex: number;
}

/** The arms of `result`, then those of the same case under the run's other agents. */
export function listTrialGroups(record: RunRecord, skill: SkillResult, result: CaseResult): TrialGroup[] {
  const createGroups = ({ arms }: CaseResult, agent?: string) =>
    arms
      .filter(({ trials }) => trials.length > 0)
      .map(({ arm, score, trials }) => ({
        key: agent ? `${arm}@${agent}` : arm,
        label: formatArmLabel(arm, record.labels) + (agent ? ` on ${agent}` : ''),
        score,
        trials,
        isOtherAgent: agent !== undefined,
      }));
  const isCurrentCase = skill.cases.includes(result);
  const otherAgentGroups = record.skills
    .filter((other) => isCurrentCase && other !== skill && other.path === skill.path)
    .flatMap(({ cases, agent }) =>
      cases.filter(({ id }) => id === result.id).flatMap((other) => createGroups(other, formatAgentLabel(agent))),
    );
  return [...createGroups(result), ...otherAgentGroups];
}

/** Selects the first trial that matches `pattern`, or else the graded trial with the lowest score. */
export function selectDefaultTrial(group: TrialGroup, pattern: RegExp | undefined): TrialReference {
  const matchIndex = group.trials.findIndex((trial) => containsMatch(trial, pattern));
  const scores = group.trials.map((trial) => (trial.outcome === 'graded' ? trial.score : Infinity));
  return { group, trialIndex: matchIndex < 0 ? scores.indexOf(Math.min(...scores)) : matchIndex };
}

/** Selects the first trial that `references` does not include, or undefined if it includes them all. */
export function selectUnusedTrial(groups: TrialGroup[], references: TrialReference[]): TrialReference | undefined {
  const usedKeys = new Set(references.map(formatTrialReference));
  return groups
    .flatMap((group) => group.trials.map((_, trialIndex) => ({ group, trialIndex })))
    .find((reference) => !usedKeys.has(formatTrialReference(reference)));
}

/** For example, `no-skill.2` is the second trial without the skill. */
export const formatTrialReference = ({ group, trialIndex }: TrialReference) => `${group.key}.${trialIndex + 1}`;

export function parseTrialReference(groups: TrialGroup[], text: string): TrialReference | undefined {
  const [, key, trialNumber] = /^(.*)\.(\d+)$/s.exec(text) ?? [];
  const group = groups.find((candidate) => candidate.key === key);
  const trialIndex = Number(trialNumber) - 1;
  return group?.trials[trialIndex] && { group, trialIndex };
}
