import * as z from 'zod';
import { FAULT_KINDS } from '../core/errors.ts';

export const faultSchema = z.object({ kind: z.enum(FAULT_KINDS), cause: z.string(), remedy: z.string() });

export const usageSchema = z.object({
  calls: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  /** Null where the cost is unknown. */
  usd: z.number().nullable(),
});
export type Usage = z.infer<typeof usageSchema>;

/** Set on what a subagent did: the index, in the turn's `toolCalls`, of the call that started the subagent. */
const parentCallSchema = z.number().optional();

const toolCallSchema = z.object({
  name: z.string(),
  input: z.string(),
  output: z.string(),
  failed: z.boolean(),
  parentCall: parentCallSchema,
});
export type ToolCall = z.infer<typeof toolCallSchema>;

/** A message of the agent. `callCount` is the number of the turn's `toolCalls` that came before it. */
const messageSchema = z.object({ text: z.string(), callCount: z.number(), parentCall: parentCallSchema });

const turnSchema = z.object({
  prompt: z.string(),
  /** The simulated user wrote `prompt`. */
  isSimulated: z.boolean().optional(),
  /** The agent's messages other than `reply`, in order. */
  messages: z.array(messageSchema).optional(),
  /** The agent's last message. */
  reply: z.string(),
  toolCalls: z.array(toolCallSchema),
});
export type Turn = z.infer<typeof turnSchema>;

const workspaceFileSchema = z.object({
  path: z.string(),
  bytes: z.number(),
  /** Null for a binary file, a link, or a file past the limits. */
  text: z.string().nullable(),
  /** `text` is not the whole file. */
  cut: z.boolean(),
  /** False for an input that the agent left as it was. */
  written: z.boolean(),
  /** Set for an image, a PDF or an Office document. For a document, `text` is its extracted text. */
  mediaType: z.string().optional(),
  /** Set if the file's bytes are saved as `files/<path>` in the trial's directory. */
  sha256: z.string().optional(),
  /** Why the bytes of a written file are not saved. */
  unsavedReason: z.string().optional(),
  /** Why no text could be extracted from a document. */
  unreadableReason: z.string().optional(),
  /** Set for a PDF that could be read. */
  pageCount: z.number().optional(),
  /** The text that an input had before the agent changed it. The run record omits it. */
  originalText: z.string().optional(),
});
export type WorkspaceFile = z.infer<typeof workspaceFileSchema>;

const testRunSchema = z.object({
  command: z.string(),
  /** `no-tests`: none was found, or all were skipped. */
  result: z.enum(['passed', 'failed', 'timed-out', 'no-tests']),
  /** Why a run that exited 0 is not a pass. */
  reason: z.string().optional(),
  output: z.string(),
});
export type TestRun = z.infer<typeof testRunSchema>;

/** The result of a typed assertion on data that the evidence does not keep. `id` is a hash of its condition. */
const precheckSchema = z.union([
  z.object({ id: z.string(), passed: z.boolean(), evidence: z.string() }),
  z.object({ id: z.string(), fault: faultSchema }),
]);
export type Precheck = z.infer<typeof precheckSchema>;

/** All that a trial left behind. Grading needs nothing else, so it can be done again. */
export const evidenceSchema = z.object({
  turns: z.array(turnSchema),
  /** Null where the agent cannot report it. */
  skillsLoaded: z.array(z.string()).nullable(),
  /** The name of the skill under test, as `skillsLoaded` lists it. */
  skillName: z.string().optional(),
  /** The agent ran into a limit on the task, which fails the trial. */
  ranOutOf: z.enum(['time', 'turns']).optional(),
  files: z.array(workspaceFileSchema),
  /** The input files that the agent deleted. */
  deletedFiles: z.array(z.string()).optional(),
  /** The number of written files that the run record omits from `files`. `evidence.json` lists them all. */
  omittedFileCount: z.number().optional(),
  /** The calls of mocked commands and mocked MCP tools, in order. `matched` is false if no mock answered. */
  mockCalls: z
    .array(z.object({ kind: z.enum(['command', 'mcp']), call: z.string(), output: z.string(), matched: z.boolean() }))
    .optional(),
  /** The directories that `files` has no listing of: dependencies, caches, installed skills and empty ones. */
  unlistedDirectories: z.array(z.string()).optional(),
  /** In a checkout of the repository: the assertion paths for which `files` also lists the unchanged files. */
  collectedPaths: z.array(z.string()).optional(),
  /** A tool, skill, subagent or program that the agent asked for and did not get. If the trial fails, it has this fault. */
  missingResource: faultSchema.optional(),
  prechecks: z.array(precheckSchema).optional(),
  /** In evidence that has a redaction: a hash of the case's prompts and test command. */
  taskDigest: z.string().optional(),
  tests: testRunSchema.optional(),
  /** The tests again, with wrong values for the secrets. */
  wrongKeyTests: testRunSchema.optional(),
  /** The tests also pass on the case's inputs, without the agent's work. */
  testsPassWithoutAgent: z.boolean().optional(),
  /** One for each `command_succeeds` assertion. */
  commands: z.array(testRunSchema),
  /** Installed versions by package name, after the tests ran. */
  dependencies: z.record(z.string(), z.string()).optional(),
  durationMs: z.number(),
  usage: usageSchema,
  /** What the simulated user's model used. It is not part of `usage`, which is the agent's. */
  userUsage: usageSchema.optional(),
  scripted: z.boolean(),
});
export type Evidence = z.infer<typeof evidenceSchema>;

const assertionResultSchema = z.object({
  text: z.string(),
  by: z.enum(['code', 'judge']),
  passed: z.boolean(),
  evidence: z.string(),
});
export type AssertionResult = z.infer<typeof assertionResultSchema>;

const trialBase = {
  /** The agent's run came from the cache. */
  cached: z.boolean(),
  /** What this run paid for the trial, agent and judge together. */
  spent: usageSchema,
  /** The trial's directory, relative to the run record. It holds the complete evidence, which the record truncates. */
  dir: z.string().optional(),
};

const gradedTrialSchema = z.object({
  outcome: z.literal('graded'),
  ...trialBase,
  /** 0 for a build trial that failed; 0 or 1 for a trigger trial. */
  score: z.number(),
  /** Build: the tests and typed assertions passed. Answer: the score reached the threshold. Trigger: as expected. */
  passed: z.boolean(),
  /** One line on why it failed, or why its score is capped. */
  reason: z.string().optional(),
  checks: z.array(assertionResultSchema),
  /** How much a build trial's passing tests prove. `judged` is false when the judge was down. */
  quality: z.object({ judged: z.boolean(), reasoning: z.string() }).optional(),
  evidence: evidenceSchema,
});
export type GradedTrial = z.infer<typeof gradedTrialSchema>;

export const trialSchema = z.discriminatedUnion('outcome', [
  gradedTrialSchema,
  z.object({ outcome: z.literal('fault'), ...trialBase, fault: faultSchema, evidence: evidenceSchema.optional() }),
]);
export type Trial = z.infer<typeof trialSchema>;

export const NO_USAGE: Usage = { calls: 0, inputTokens: 0, outputTokens: 0, usd: 0 };

/** The sum. One unknown cost makes the total unknown. */
export function addUsage(usages: Usage[]): Usage {
  return usages.reduce(
    (sum, usage) => ({
      calls: sum.calls + usage.calls,
      inputTokens: sum.inputTokens + usage.inputTokens,
      outputTokens: sum.outputTokens + usage.outputTokens,
      usd: sum.usd === null || usage.usd === null ? null : sum.usd + usage.usd,
    }),
    NO_USAGE,
  );
}
