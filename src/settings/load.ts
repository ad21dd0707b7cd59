import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { formatSuggestion } from '../core/suggest.ts';
import {
  fileSettingsSchema,
  getSettingKind,
  PER_SKILL_KEYS,
  SETTING_NAMES,
  type SettingName,
  type Settings,
  settingsSchema,
} from './schema.ts';

export const SETTINGS_FILES = ['skillgate.yaml', 'skillgate.yml'];

/** The values of flags or Action inputs: strings, lists of strings, or booleans. */
export type SettingOverrides = Partial<Record<SettingName, string | string[] | boolean>>;

/** Converts the value of a numeric setting that is given as a string, as it is in a flag or in quotes. */
const coerceNumber = (name: SettingName, value: unknown) =>
  getSettingKind(name) === 'number' && /^-?[\d.]+$/.test(String(value)) ? Number(value) : value;

function describeIssue(issue: z.core.$ZodIssue): string {
  const keyPath = issue.path.join('.');
  if (issue.code !== 'unrecognized_keys') {
    const field = SETTING_NAMES.includes(keyPath as SettingName)
      ? settingsSchema.shape[keyPath as SettingName]
      : undefined;
    const defaultValue = field?.parse(undefined);
    const defaultHint = typeof defaultValue === 'number' ? ` ${field?.description}: ${defaultValue} by default.` : '';
    return `${keyPath || 'the file'}: ${issue.message}.${defaultHint} Correct it, or remove it.`;
  }
  const [key = ''] = issue.keys;
  if (keyPath)
    return `${keyPath} has no setting "${key}".${formatSuggestion(key, PER_SKILL_KEYS)} The keys are ${PER_SKILL_KEYS.join(', ')}.`;
  if (SETTING_NAMES.includes(key as SettingName) || key === 'secrets') {
    return `"${key}" cannot be set from a file in the repository. Pass it as a flag or an Action input.`;
  }
  if ((PER_SKILL_KEYS as string[]).includes(key))
    return `"${key}" is a setting of one skill. Write it as "per-skill: { SKILL: { ${key}: … } }".`;
  return `there is no setting "${key}".${formatSuggestion(key, SETTING_NAMES) || ' "skillgate run --help" lists them.'}`;
}

/** Parses and validates `source`, and returns only the settings that it sets. `file` names it in errors. */
export async function parseSettingsFile(file: string, source: string): Promise<Record<string, unknown>> {
  const { createYamlLocator, getLineNumber, parseYaml } = await import('../core/yaml.ts');
  const text = source.replace(/\r\n?/g, '\n');
  const formatLocation = (offset?: number) => `${file}:${getLineNumber(text, offset)}`;
  const pasteArtifact = /^(?:```| *(?:-|[\w-]+:)?\u00a0)/m.exec(text);
  if (pasteArtifact) {
    const remedy =
      pasteArtifact[0] === '```' ? 'is a Markdown fence. Delete it' : 'has a no-break space. Use plain spaces';
    throw new UsageError(`${formatLocation(pasteArtifact.index)}: this line ${remedy}.`);
  }
  const { value, error } = parseYaml(text);
  if (error) throw new UsageError(`${formatLocation(error.offset)}: ${error.message}. Correct the YAML.`);

  const rawSettings = (value ?? {}) as Record<string, unknown>;
  for (const name of SETTING_NAMES)
    if (typeof rawSettings[name] === 'string') rawSettings[name] = coerceNumber(name, rawSettings[name]);
  const issue = fileSettingsSchema.safeParse(rawSettings).error?.issues[0];
  if (!issue) return rawSettings;
  const offset = createYamlLocator(text)([...issue.path, ...('keys' in issue ? issue.keys.slice(0, 1) : [])]);
  throw new UsageError(`${formatLocation(offset)}: ${describeIssue(issue)}`);
}

/** `overrides` take precedence over `rawSettings`, which take precedence over the defaults. */
export function resolveSettings(rawSettings: Record<string, unknown>, overrides: SettingOverrides): Settings {
  const entries = Object.entries(overrides).map(([name, value]) => [name, coerceNumber(name as SettingName, value)]);
  const parsed = settingsSchema.safeParse({ ...rawSettings, ...Object.fromEntries(entries) });
  if (!parsed.success) throw new UsageError(parsed.error.issues.map(describeIssue).join('\n'));
  return parsed.data;
}

export async function loadSettings(root: string, overrides: SettingOverrides): Promise<Settings> {
  const [file, secondFile] = SETTINGS_FILES.filter((name) => existsSync(join(root, name)));
  if (secondFile) throw new UsageError(`Both ${file} and ${secondFile} exist. Keep one of them.`);
  const rawSettings = file
    ? await parseSettingsFile(file, new TextDecoder().decode(readFileSync(join(root, file))))
    : {};
  return resolveSettings(rawSettings, overrides);
}
