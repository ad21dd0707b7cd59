import * as z from 'zod';

const kindCostSchema = z.object({
  /** The mean cost of a trial for each prompt of its case: the agent, the judge and the simulated user together. */
  usdPerPrompt: z.number().nonnegative(),
  /** The mean number of trials per case in the `skill` arm. Absent until a run has used no cached trial. */
  trialsPerCase: z.number().nonnegative().optional(),
});

/** What a skill's trials cost under one model, by kind of case. */
export const recordedCostSchema = z.object({
  model: z.string().nullable(),
  kinds: z.partialRecord(z.enum(['build', 'answer', 'trigger']), kindCostSchema),
});
export type RecordedCost = z.infer<typeof recordedCostSchema>;

/** A skill that a scheduled run leaves for a later one, because the budget does not cover it. */
export const deferredSkillSchema = z.object({
  name: z.string(),
  path: z.string(),
  /** Its latest result in the history is `not-measured`. */
  wasUnmeasured: z.literal(true).optional(),
  /** Present if the budget ran out during its trials: the agent's name, and what those trials cost. */
  partialRun: z.object({ agent: z.string(), cost: recordedCostSchema }).optional(),
});
export type DeferredSkill = z.infer<typeof deferredSkillSchema>;
