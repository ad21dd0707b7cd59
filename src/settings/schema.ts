import * as z from 'zod';
import { findIgnoredRuleError } from '../core/rules.ts';

/** The metadata from which a setting's flag, its Action input, its workflow input and its row in the manual are made. */
interface SettingMetadata {
  /** Determines how a flag or an input is parsed. A `map` has neither, and can only be set in `skillgate.yaml`. */
  kind: 'switch' | 'number' | 'list' | 'text' | 'map';
  /** Plain text that ends with a period. */
  description: string;
  /** The placeholder in `--help`, as in `--out <directory>`. */
  valueName?: string;
  /** Describes a default that is computed at run time, and so is not in the schema. */
  defaultText?: string;
  /** Set to `false` if the reusable workflow sets the value itself or cannot use it. */
  workflowInput?: false;
}

const defineSetting = <Schema extends z.ZodType>(schema: Schema, metadata: SettingMetadata): Schema =>
  schema.meta({ ...metadata });

const text = z.string().trim().min(1);
const list = z.union([text.transform((item) => [item]), z.array(text)]);
const positive = z.number().positive();

/** A list of names, in which an item may hold several names separated by commas. Globs and paths may contain commas. */
const nameList = list.transform((items) => {
  const names = items.flatMap((item) => item.split(',')).map((name) => name.trim());
  return [...new Set(names.filter(Boolean))];
});

const ruleList = nameList.superRefine((ids, context) => {
  for (const message of ids.flatMap((id) => findIgnoredRuleError(id) ?? [])) context.addIssue(message);
});

const thresholdSchema = z.number().min(0).max(1);
const timeoutSchema = positive.max(86_400);
const failOnSchema = nameList
  .pipe(z.array(z.enum(['threshold', 'regression', 'weakened-evals', 'none'])).min(1))
  .refine((values) => values.length === 1 || !values.includes('none'), 'expected none alone, or a list without none');

export const perSkillSchema = z.strictObject({
  evals: list.optional().describe("Globs of this skill's eval files, for files that are not discovered automatically."),
  shared: list.optional().describe('Globs of paths that this skill depends on. A change to one selects the skill.'),
  secrets: list.optional().describe('Granted secrets to give to cases whose eval format cannot list secrets.'),
  verify: list.optional().describe("Commands that run this skill's reference tests in its assets directory."),
  threshold: thresholdSchema.optional().describe('Lowest score that passes for this skill.'),
  'fail-on': failOnSchema.optional().describe('What blocks the merge for this skill.'),
  timeout: timeoutSchema.optional().describe('Seconds that the agent may take in one trial of this skill.'),
  'max-trial-cost': positive.optional().describe('Budget for one trial of this skill, in US dollars.'),
  workspace: z.enum(['empty', 'repository']).optional().describe('The workspace of the cases that do not set one.'),
  tools: list.optional().describe("Additional tools to offer in all of this skill's cases."),
});

export const PER_SKILL_KEYS = Object.keys(perSkillSchema.shape);

/** The settings that `skillgate.yaml` may contain. After a change here, run `npm run schemas`. */
export const fileSettingsSchema = z.strictObject({
  threshold: defineSetting(thresholdSchema.default(0.65), {
    kind: 'number',
    description: 'Lowest score that passes, from 0 to 1.',
  }),
  'fail-on': defineSetting(failOnSchema.default(['threshold']), {
    kind: 'list',
    description: 'What blocks the merge: any of threshold, regression and weakened-evals, or none.',
    valueName: 'condition',
    defaultText: 'threshold',
  }),
  'require-evals': defineSetting(z.boolean().default(false), {
    kind: 'switch',
    description: 'Fail the run if a selected skill has no evals.',
  }),
  agent: defineSetting(nameList.default([]), {
    kind: 'list',
    description:
      'Agent that runs the cases: claude, codex, gemini or copilot. If you list several, each is gated separately.',
    valueName: 'name',
    defaultText: 'claude',
  }),
  'agent-command': defineSetting(text.optional(), {
    kind: 'text',
    description: 'Shell command to use as the agent. It reads the prompt from stdin and writes its reply to stdout.',
    valueName: 'command',
  }),
  model: defineSetting(nameList.default([]), {
    kind: 'list',
    description:
      'Model that the agent uses. If you list several, each is gated separately. With several agents, write AGENT:MODEL.',
    valueName: 'name',
    defaultText: 'depends on the agent',
  }),
  'judge-model': defineSetting(text.optional(), {
    kind: 'text',
    description: 'Model that the judge uses.',
    valueName: 'name',
    defaultText: 'depends on the available keys',
  }),
  trials: defineSetting(z.int().min(1).max(100).optional(), {
    kind: 'number',
    description: 'Number of trials per case. If it is not set, trials are added until the verdict is clear.',
  }),
  baseline: defineSetting(z.enum(['none', 'no-skill', 'base']).default('no-skill'), {
    kind: 'text',
    description:
      "What to compare the skill with: none, no-skill (the agent without the skill) or base (the base revision's skill).",
    valueName: 'arm',
  }),
  concurrency: defineSetting(z.int().min(1).max(256).optional(), {
    kind: 'number',
    description: 'Maximum number of trials that run at the same time.',
    defaultText: 'depends on the available memory',
  }),
  timeout: defineSetting(timeoutSchema.default(900), {
    kind: 'number',
    description: 'Seconds that the agent may take in one trial. Each setup or test command has the same timeout.',
    valueName: 'seconds',
  }),
  'max-cost': defineSetting(positive.default(25), {
    kind: 'number',
    description: 'Budget for the whole run, across all shards, in US dollars.',
    valueName: 'usd',
  }),
  'max-trial-cost': defineSetting(positive.default(2), {
    kind: 'number',
    description: 'Budget for one trial, in US dollars.',
    valueName: 'usd',
  }),
  exclude: defineSetting(list.default([]), {
    kind: 'list',
    description: 'Globs of skill directories and eval files to ignore.',
    valueName: 'glob',
  }),
  shared: defineSetting(list.default([]), {
    kind: 'list',
    description: 'Globs of paths that every skill depends on. A change to one selects all skills.',
    valueName: 'glob',
  }),
  'ignore-rules': defineSetting(ruleList.default([]), {
    kind: 'list',
    description: 'Ids of the warnings that check and the reports leave out.',
    valueName: 'id',
  }),
  'per-skill': defineSetting(z.record(text, perSkillSchema).default({}), {
    kind: 'map',
    description: "Settings for individual skills, keyed by the skill's name or path.",
  }),
});

/** Adds the settings that grant access or name host paths. They are flags and inputs only, so no commit can set them. */
export const settingsSchema = fileSettingsSchema.extend({
  case: defineSetting(list.default([]), {
    kind: 'list',
    description: 'Run only the cases with these ids or names.',
    valueName: 'id',
  }),
  secret: defineSetting(nameList.default([]), {
    kind: 'list',
    description: 'Names of environment variables to grant to the cases that list them as secrets.',
    valueName: 'name',
    workflowInput: false,
  }),
  'env-file': defineSetting(list.default([]), {
    kind: 'list',
    description: 'Files of NAME=value lines. Each variable is granted to the cases that list it as a secret.',
    valueName: 'file',
    workflowInput: false,
  }),
  readable: defineSetting(list.default([]), {
    kind: 'list',
    description: 'Additional paths that trials may read, such as the script of a command agent.',
    valueName: 'path',
  }),
  'allow-host': defineSetting(nameList.default([]), {
    kind: 'list',
    description:
      "Hosts on loopback or a private network that trials may reach, as HOST or HOST:PORT. * shares the machine's network.",
    valueName: 'host',
  }),
  provider: defineSetting(z.enum(['anthropic', 'bedrock', 'vertex', 'foundry']).optional(), {
    kind: 'text',
    description: 'Service that serves Claude: anthropic, bedrock, vertex or foundry.',
    valueName: 'name',
    defaultText: "anthropic, unless Claude Code's own variables select another",
  }),
  shard: defineSetting(
    text
      .regex(/^[1-9]\d*\/[1-9]\d*$/, 'expected I/N, such as 2/4')
      .transform((shard) => ({ index: Number.parseInt(shard, 10), total: Number(shard.split('/')[1]) }))
      .refine(({ index, total }) => index <= total, 'expected I to be at most N')
      .refine(({ total }) => total <= 1000, 'expected N to be at most 1000')
      .optional(),
    {
      kind: 'text',
      description: 'Run only shard I of N, written as I/N.',
      valueName: 'I/N',
      workflowInput: false,
    },
  ),
  out: defineSetting(text.optional(), {
    kind: 'text',
    description: 'Output directory for the run record, the reports and the files of each trial.',
    valueName: 'directory',
    workflowInput: false,
  }),
  'cache-dir': defineSetting(text.optional(), {
    kind: 'text',
    description: 'Directory in which trials and grades are cached.',
    valueName: 'directory',
    defaultText: 'one per repository, under ~/.cache/skillgate',
    workflowInput: false,
  }),
  'no-cache': defineSetting(z.boolean().default(false), {
    kind: 'switch',
    description: 'Do not read or write the cache.',
  }),
  'no-sandbox': defineSetting(z.boolean().default(false), {
    kind: 'switch',
    description: 'Run trials without the sandbox, with all the access that your user has.',
  }),
});

export type Settings = z.infer<typeof settingsSchema>;
export type SettingName = keyof Settings;

export const SETTING_NAMES = Object.keys(settingsSchema.shape) as SettingName[];

/** Every field of the schema comes from `defineSetting`, which requires this metadata. */
export const getSettingMetadata = (name: SettingName) =>
  settingsSchema.shape[name].meta() as unknown as SettingMetadata;

export const getSettingKind = (name: SettingName) => getSettingMetadata(name).kind;

/** The settings that are also command-line flags and Action inputs. */
export const FLAG_SETTING_NAMES = SETTING_NAMES.filter((name) => getSettingKind(name) !== 'map');

/** Returns the default as `--help` and the manual show it, or undefined if the setting is off or empty by default. */
export function formatSettingDefault(name: SettingName): string | undefined {
  const defaultValue = settingsSchema.shape[name].parse(undefined);
  const isScalar = typeof defaultValue === 'number' || typeof defaultValue === 'string';
  return isScalar ? String(defaultValue) : getSettingMetadata(name).defaultText;
}

/** Returns the `per-skill` entry of a skill. An entry for its path takes precedence over one for its name. */
export function getSkillSettings(settings: Settings, skill: { name: string; path: string }) {
  return settings['per-skill'][skill.path] ?? settings['per-skill'][skill.name] ?? {};
}

/** Returns `settings` with the skill's own `threshold`, `fail-on`, `timeout` and `max-trial-cost` applied. */
export function applySkillSettings(settings: Settings, skill: { name: string; path: string }): Settings {
  const skillSettings = getSkillSettings(settings, skill);
  return {
    ...settings,
    threshold: skillSettings.threshold ?? settings.threshold,
    'fail-on': skillSettings['fail-on'] ?? settings['fail-on'],
    timeout: skillSettings.timeout ?? settings.timeout,
    'max-trial-cost': skillSettings['max-trial-cost'] ?? settings['max-trial-cost'],
  };
}
