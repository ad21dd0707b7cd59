import * as z from 'zod';
import type { Fault } from '../core/errors.ts';
import { deferredSkillSchema } from './deferral.ts';
import { faultSchema, type TestRun, trialSchema, usageSchema } from './trial.ts';

export const SCHEMA_VERSION = 1;

export const statusSchema = z.enum(['passed', 'failed', 'not-measured', 'no-evals']);
export type Status = z.infer<typeof statusSchema>;

const failOnSchema = z.array(z.enum(['threshold', 'regression', 'weakened-evals', 'none']));
export type FailOnCondition = z.infer<typeof failOnSchema>[number];

const intervalSchema = z.tuple([z.number(), z.number()]);
export type Interval = z.infer<typeof intervalSchema>;

const diagnosticSchema = z.object({
  level: z.enum(['error', 'warning']),
  /** The id of the rule that reported it, which `ignore-rules` accepts. */
  rule: z.string().optional(),
  /** An error in the skill means that the agent cannot load it; one in the evals, that they cannot be read. */
  in: z.enum(['skill', 'evals']),
  file: z.string(),
  line: z.number().optional(),
  /** The cause, then the remedy. */
  message: z.string(),
});
export type Diagnostic = z.infer<typeof diagnosticSchema>;

/** `skill` is the version under test and the only one gated; `base` is the version it is compared with. */
const armNameSchema = z.enum(['skill', 'no-skill', 'base']);
export type ArmName = z.infer<typeof armNameSchema>;

const armSchema = z.object({ arm: armNameSchema, score: z.number().nullable(), trials: z.array(trialSchema) });

const caseResultSchema = z.object({
  id: z.string(),
  name: z.string().optional(),
  expectedOutput: z.string().optional(),
  kind: z.enum(['build', 'answer', 'trigger']),
  shouldTrigger: z.boolean().optional(),
  load: z.enum(['explicit', 'auto']).optional(),
  skipped: z.string().optional(),
  /** The case is in no gate, unless all of the skill's cases are drafts. */
  draft: z.literal(true).optional(),
  /** Changes when anything that runs or grades the case does. */
  digest: z.string().optional(),
  /** This and the fields below describe the `skill` arm. */
  score: z.number().nullable(),
  /** How many trials were graded. */
  trials: z.number(),
  passRate: z.number().nullable(),
  /** Where there are repeats: the chance that any, and that all, of k trials pass. */
  repeats: z.object({ k: z.number(), passAtK: z.number(), passPowK: z.number() }).optional(),
  arms: z.array(armSchema),
});
export type CaseResult = z.infer<typeof caseResultSchema>;

/** One gated score: a build case, or the mean of a group of cases. */
const gateSchema = z.object({
  kind: z.enum(['build', 'answer', 'should-trigger', 'should-not-trigger']),
  cases: z.array(z.string()),
  /** Not always the score against the threshold: passing tests pass while the judge is down. */
  status: statusSchema.exclude(['no-evals']),
  score: z.number().nullable(),
  /** Around the score; for a build case, around the share of trials that passed. */
  interval: intervalSchema.nullable(),
  trials: z.number(),
  /** Still too close to the threshold to call when the trials ended. */
  unstable: z.boolean(),
});
export type Gate = z.infer<typeof gateSchema>;

const difference = { skill: z.number(), other: z.number(), lift: z.number() };

/** The `skill` arm minus another arm, over the cases that ran in both. */
const liftSchema = z.object({
  against: z.enum(['no-skill', 'base']),
  ...difference,
  /** Paired by case, so null for a single case. */
  interval: intervalSchema.nullable(),
  effect: z.enum(['better', 'worse', 'unclear']),
  cases: z.array(
    z.object({ id: z.string(), ...difference, assertions: z.array(z.object({ text: z.string(), ...difference })) }),
  ),
});
export type Lift = z.infer<typeof liftSchema>;

const diagnosisSchema = z.object({
  kind: z.enum([
    'secret',
    'upstream',
    'not-triggered',
    'this-change',
    'already-broken',
    'unstable',
    'question',
    'strict-judge',
    'undecided',
  ]),
  /** One line that says whose fault it is. */
  summary: z.string(),
  evidence: z.array(z.string()),
});
export type Diagnosis = z.infer<typeof diagnosisSchema>;

/** This run's score set against the skill's history. */
const trendSchema = z.object({
  /** Earlier scores, oldest first. */
  scores: z.array(z.number()),
  /** From the last recorded score. Null if this run has no score, or if `incomparable` is set. */
  change: z.number().nullable(),
  beyondNoise: z.boolean(),
  /** Dropped beyond noise from its own history, confirmed by more trials. */
  dropped: z.boolean(),
  /** What differs from the way in which the last recorded score was measured. */
  incomparable: z.enum(['judge', 'cases']).optional(),
  /** It had dropped under another judge, so its scores cannot show whether it has recovered. */
  unresolvedDrop: z.literal(true).optional(),
  lastPassed: z
    .object({ at: z.string(), commit: z.string().optional(), changed: z.array(z.enum(['skill', 'agent', 'model'])) })
    .optional(),
});
export type Trend = z.infer<typeof trendSchema>;

/** `inconclusive`: the maximum number of trials neither confirmed a drop nor ruled one out. */
const regressionStatusSchema = z.enum(['regressed', 'not-regressed', 'inconclusive', 'not-measured']);

const usageChangeSchema = z.object({ head: z.number(), base: z.number() });

/** The version under test against the base commit's version, on the same cases. */
const regressionSchema = z.object({
  /** The worst status of `gates`. */
  status: regressionStatusSchema,
  gates: z.array(
    z.object({
      kind: gateSchema.shape.kind,
      cases: z.array(z.string()),
      status: regressionStatusSchema,
      /** Mean scores; for a build case, pass rates. `base` is null if the base version has no score. */
      head: z.number(),
      base: z.number().nullable(),
    }),
  ),
  /** The agent's mean usage per trial. Each is present only if its change is beyond noise. */
  tokens: usageChangeSchema.optional(),
  seconds: usageChangeSchema.optional(),
  /** Why a gate's comparison is `not-measured`. */
  fault: faultSchema.optional(),
});
export type Regression = z.infer<typeof regressionSchema>;

const agentInfoSchema = z.object({ name: z.string(), version: z.string().nullable(), model: z.string().nullable() });
export type AgentInfo = z.infer<typeof agentInfoSchema>;

/** The version under test, scored on the cases that the base commit has. It does not affect the skill's status. */
const baseCasesSchema = z.object({
  status: statusSchema,
  score: z.number().nullable(),
  reason: z.string(),
  gates: z.array(gateSchema),
  cases: z.array(caseResultSchema),
});
export type BaseCases = z.infer<typeof baseCasesSchema>;

/** One skill under one agent and model. A run with several has one of these for each. */
const skillResultSchema = z.object({
  name: z.string(),
  path: z.string(),
  agent: agentInfoSchema,
  /** Changes when the skill's files do. */
  digest: z.string(),
  status: statusSchema,
  score: z.number().nullable(),
  /** Present where the skill's own threshold differs from the run's. */
  threshold: z.number().optional(),
  /** All of its cases are drafts, so its status does not block. */
  draft: z.literal(true).optional(),
  /** One line on why it has this status; when it is not measured, the cause and the remedy. */
  reason: z.string(),
  fault: faultSchema.optional(),
  unstable: z.boolean(),
  gates: z.array(gateSchema),
  lifts: z.array(liftSchema),
  diagnosis: diagnosisSchema.optional(),
  trend: trendSchema.optional(),
  /** Present where the run gates a change, and the skill has a score and a base version that can be loaded. */
  regression: regressionSchema.optional(),
  /** Under `fail-on: regression`, where the run gates a change: whether the base has a version that can be loaded. */
  baseVersion: z.enum(['present', 'absent']).optional(),
  /** Present where the change edits the skill's evals, and the skill passes the edited ones. */
  baseCases: baseCasesSchema.optional(),
  /** Present where only the trigger cases ran: the names of the changed siblings. `score` is then partial. */
  changedSiblings: z.array(z.string()).optional(),
  /** The number of cases that `--case`, `--kind` or `--failed` omitted. `score` is then partial. */
  omittedCaseCount: z.number().optional(),
  problems: z.array(diagnosticSchema),
  spent: usageSchema,
  cases: z.array(caseResultSchema),
});
export type SkillResult = z.infer<typeof skillResultSchema>;

/** `path` identifies the skill. Without `id`, the skill failed as a whole. */
const failedCaseSchema = z.object({ path: z.string(), id: z.string().optional() });
export type FailedCase = z.infer<typeof failedCaseSchema>;

export const runRecordSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  status: statusSchema,
  startedAt: z.string(),
  durationMs: z.number(),
  commit: z.string().optional(),
  threshold: z.number(),
  requireEvals: z.boolean(),
  /** What blocks the merge. Absent means `threshold`. */
  failOn: failOnSchema.optional(),
  /** The value for each key of `per-skill`, where any sets one. A skill's path takes precedence over its name. */
  failOnBySkill: z.record(z.string(), failOnSchema).optional(),
  judgeModel: z.string(),
  /** The version of the judge's prompts and evidence. */
  judgeVersion: z.number().optional(),
  /** A scripted model answered, so the scores say nothing about the skills. */
  scripted: z.boolean(),
  /** The flags that run these cases the same way again. */
  rerunFlags: z.array(z.string()),
  /** What to call the two versions, where two were compared. */
  labels: z.object({ skill: z.string(), base: z.string() }).optional(),
  /** The two versions as `compare` was given them. */
  compared: z.array(z.string()).optional(),
  /** `plan` is the same in all shards of one run, and only in those. */
  shard: z.object({ index: z.number(), total: z.number().max(1000), plan: z.string() }).optional(),
  /** What stopped the whole run, or kept it from starting. */
  fault: faultSchema.optional(),
  /** The ways in which the change itself weakens the gate. */
  weakened: z.array(z.string()),
  /** Those that were found without trials and that block, under `fail-on: weakened-evals`. */
  blockingWeakened: z.array(z.string()).optional(),
  /** The failures of the previous run that this partial run did not retry. `run --failed` still selects them. */
  earlierFailures: z.array(failedCaseSchema).optional(),
  notes: z.array(z.string()),
  /** Those that belong to no skill. */
  problems: z.array(diagnosticSchema),
  spent: usageSchema,
  /** How many results the run wrote: it tells a change that touches no skill from a record that lost them. */
  planned: z.number().optional(),
  skills: z.array(skillResultSchema),
  /** The skills that a scheduled run leaves for a later one. They do not affect its status. */
  deferred: z.array(deferredSkillSchema).optional(),
});
export type RunRecord = z.infer<typeof runRecordSchema>;

/** What a seed skill's own reference tests said. `not-measured` is "cannot verify", and no evidence of anything. */
export interface Verification {
  name: string;
  path: string;
  status: Exclude<Status, 'no-evals'>;
  reason: string;
  fault?: Fault;
  /** Each install and test command that ran. `cwd` is relative to the skill's directory. */
  runs: (TestRun & { cwd: string })[];
  /** Installed versions by package name. */
  dependencies: Record<string, string>;
}
