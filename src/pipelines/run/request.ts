import type { Selection } from '../../catalog/changes/select.ts';
import type { Skill, SkillRevision } from '../../catalog/skill.ts';
import type { RuntimeOptions } from '../../execution/runtime/runtime.ts';
import type { History } from '../../record/history.ts';
import type { Progress } from '../../report/terminal/progress.ts';
import type { Schedule } from '../shards/plan.ts';

/** `casesRoot` holds the input files of the cases that both versions run. */
export interface RevisionPair {
  skill: SkillRevision;
  base: SkillRevision;
  casesRoot: string;
}

/** The inputs of one run. The entry points build it. */
export interface RunRequest extends RuntimeOptions {
  selection: Selection;
  out: string;
  /** Two versions of each selected skill, to run in place of the checkout's. */
  compare?: { pairs: Map<Skill, RevisionPair>; labels: { skill: string; base: string }; given: string[] };
  /**
   * Set where the run gates a change against `selection.base`: the weakenings that were found without trials.
   * The run then also checks each skill against the base's cases.
   */
  weakened?: string[];
  /** The part of `weakened` that blocks the merge. */
  blockingWeakened?: string[];
  /** Earlier results, for trends and for balancing shards. */
  history?: History;
  /** The weekly run: reads no cached trial, and confirms a drop from history with more trials. */
  weekly?: boolean;
  /** For the weekly run: how `selection` was fitted to the budget. */
  schedule?: Schedule;
  onProgress(progress: Progress): void;
}
