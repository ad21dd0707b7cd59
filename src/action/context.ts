import { existsSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { getInput, setSecret } from '@actions/core';
import type { GitAuth } from '../catalog/git/fetch.ts';
import { UsageError } from '../core/errors.ts';
import { loadGrantedSecrets, parseSecrets } from '../execution/secrets/load.ts';
import type { GitHub } from '../github/client.ts';
import type { SettingOverrides } from '../settings/load.ts';
import { FLAG_SETTING_NAMES, getSettingKind, type Settings } from '../settings/schema.ts';
import { type Event, readEvent } from './event.ts';
import { applyProviderInputs } from './provider-inputs.ts';

const MODE_NAMES = ['run', 'check', 'verify', 'coverage', 'plan', 'shard', 'merge', 'gate'] as const;
export type Mode = (typeof MODE_NAMES)[number];

/** The inputs and the environment of the job that runs the Action. */
export interface ActionContext {
  mode: Mode;
  event: Event;
  /** The repository's checkout. */
  checkout: string;
  /** The job's environment, with the keys that came as inputs. */
  env: NodeJS.ProcessEnv;
  given: SettingOverrides;
  /** The `skills` input. */
  names: string[];
  /** Any other input. An empty one is unset. */
  getInput(name: string): string | undefined;
  github: GitAuth & { apiUrl: string; repository: string };
  /** The API's client, which is loaded on first use. */
  getClient(): Promise<GitHub>;
  run: { id: number; attempt: number; url: string };
  /** Creates a directory outside the checkout, which the runner removes after the job. */
  createTemporaryDirectory(): string;
  /** Aborted when the job is cancelled. */
  signal: AbortSignal;
}

const KEY_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'OPENAI_API_KEY',
  'GEMINI_API_KEY',
  'GITHUB_TOKEN',
];

/** Items end at a line break or a comma, but not at one inside a glob's braces. */
function splitListInput(text = ''): string[] {
  const items = text.split(/\n|,(?![^{\n]*})/).map((item) => item.trim());
  return items.filter(Boolean);
}

export function readSettingOverrides(input: ActionContext['getInput']): SettingOverrides {
  const given: SettingOverrides = {};
  for (const name of FLAG_SETTING_NAMES) {
    const text = input(name);
    if (!text) continue;
    const kind = getSettingKind(name);
    if (kind === 'switch' && /^(true|false)$/i.test(text)) given[name] = /true/i.test(text);
    else given[name] = kind === 'list' ? splitListInput(text) : text;
  }
  return given;
}

export function readActionContext(jobEnvironment: NodeJS.ProcessEnv, signal: AbortSignal): ActionContext {
  // A secret that GitHub withholds arrives as an empty string.
  const env = Object.fromEntries(Object.entries(jobEnvironment).filter(([, value]) => value));
  for (const name of KEY_VARIABLES) {
    const key = getInput(name.toLowerCase().replaceAll('_', '-')) || env[name];
    if (!key) continue;
    setSecret(key);
    env[name] = key;
  }
  const gatewayUrl = getInput('anthropic-base-url');
  if (gatewayUrl) env.ANTHROPIC_BASE_URL = gatewayUrl;

  const attempt = Number(env.GITHUB_RUN_ATTEMPT ?? 1);
  const event = readEvent(env, attempt);
  applyProviderInputs(env, event);
  const input = (name: string) => (event.kind === 'dispatch' && event.asked[name]) || getInput(name) || undefined;
  const mode = input('mode') ?? 'run';
  if (!MODE_NAMES.some((name) => name === mode))
    throw new UsageError(`There is no mode "${mode}". Use run, check, verify or coverage.`);

  const checkout = resolve(env.GITHUB_WORKSPACE ?? '', input('path') ?? '');
  if (!['merge', 'gate'].includes(mode) && !existsSync(join(checkout, '.git'))) {
    throw new UsageError(`There is no checkout in ${checkout}. Run actions/checkout first, or correct "path".`);
  }

  const serverUrl = env.GITHUB_SERVER_URL ?? 'https://github.com';
  const repository = env.GITHUB_REPOSITORY ?? '';
  const runId = Number(env.GITHUB_RUN_ID ?? 0);
  const apiUrl = env.GITHUB_API_URL ?? 'https://api.github.com';
  const github = { token: env.GITHUB_TOKEN ?? '', serverUrl, apiUrl, repository };
  let client: Promise<GitHub> | undefined;
  return {
    mode: mode as Mode,
    event,
    checkout: realpathSync(checkout),
    env,
    given: readSettingOverrides(input),
    // A dispatch form has one line, so names may also be separated by spaces.
    names: splitListInput(input('skills')).flatMap((item) =>
      existsSync(join(checkout, item)) ? item : item.split(/\s+/),
    ),
    getInput: input,
    github,
    getClient: () => (client ??= import('../github/client.ts').then(({ createClient }) => createClient(github))),
    run: { id: runId, attempt, url: `${serverUrl}/${repository}/actions/runs/${runId}` },
    createTemporaryDirectory: () => realpathSync(mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), 'skillgate-'))),
    signal,
  };
}

/** The secrets granted to cases. The runner masks a block of them only by whole lines, so each value is masked here. */
export function readSecretsInput(context: ActionContext, settings: Settings): Record<string, string> {
  const inputSecrets = parseSecrets(context.getInput('secrets') ?? '', 'The secrets input');
  const secrets = { ...loadGrantedSecrets(settings, context.env, context.checkout), ...inputSecrets };
  for (const value of Object.values(secrets)) setSecret(value);
  return secrets;
}
