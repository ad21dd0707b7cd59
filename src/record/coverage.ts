import * as z from 'zod';
import { faultSchema, usageSchema } from './trial.ts';

export const COVERAGE_FILE = 'coverage.json';

const sectionSchema = z.object({
  /** Relative to the repository root. */
  file: z.string(),
  line: z.number(),
  endLine: z.number(),
  /** The file's name, for text before the first heading and for a file that is not Markdown. */
  heading: z.string(),
  status: z.enum(['covered', 'uncovered', 'inconclusive']),
  /** The ids of the cases that got worse without the section. */
  cases: z.array(z.string()),
  /** Why the status is `inconclusive`. */
  reason: z.string().optional(),
  /** Present with a base: the first and last line of each changed range. */
  changedLines: z.array(z.tuple([z.number(), z.number()])).optional(),
});
export type SectionCoverage = z.infer<typeof sectionSchema>;

const skillCoverageSchema = z.object({
  name: z.string(),
  path: z.string(),
  /** Changes when the skill's files do. */
  digest: z.string(),
  sections: z.array(sectionSchema),
  /** The text of each file that has a section. It is empty for a binary file. */
  files: z.array(z.object({ file: z.string(), text: z.string() })),
  notes: z.array(z.string()),
  /** The number of trials that the result rests on, and how many of those came from the cache. */
  trials: z.number(),
  cachedTrials: z.number(),
});
export type SkillCoverage = z.infer<typeof skillCoverageSchema>;

export const coverageRecordSchema = z.object({
  coverageVersion: z.literal(1),
  scripted: z.boolean(),
  spent: usageSchema,
  /** The first fault that left a section `inconclusive`. */
  fault: faultSchema.optional(),
  skills: z.array(skillCoverageSchema),
});
export type CoverageRecord = z.infer<typeof coverageRecordSchema>;
