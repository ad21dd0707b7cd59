import { dotnetScenarios } from './dotnet-scenarios.ts';
import type { EvalFormat } from './format.ts';
import { evalsJson } from './native/index.ts';
import { pluginEval } from './plugin-eval.ts';
import { promptfoo } from './promptfoo.ts';
import { promptsJsonl } from './prompts-jsonl.ts';
import { skillgrade } from './skillgrade.ts';
import { vally } from './vally.ts';
import { waza } from './waza.ts';

/** The first that matches a file reads it, so the most lenient comes last. */
export const FORMATS: EvalFormat[] = [
  pluginEval,
  promptsJsonl,
  vally,
  skillgrade,
  waza,
  dotnetScenarios,
  promptfoo,
  evalsJson,
];
