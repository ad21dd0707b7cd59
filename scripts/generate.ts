// Writes everything that is derived from the schemas: the JSON Schemas, and the marked sections of other files.
// With --check it writes nothing, and exits with 1 if a file is out of date. --root selects another copy of the files.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import * as z from 'zod';
import { evalFileSchema } from '../src/catalog/evals/formats/native/schema.ts';
import { COMMANDS } from '../src/cli/program.ts';
import { SERVICE_INPUTS } from '../src/execution/providers/services/index.ts';
import {
  FLAG_SETTING_NAMES,
  fileSettingsSchema,
  formatSettingDefault,
  getSettingKind,
  getSettingMetadata,
  perSkillSchema,
  SETTING_NAMES,
  type SettingName,
} from '../src/settings/schema.ts';

const projectRoot = join(import.meta.dirname, '..');
const { values: options } = parseArgs({
  options: { check: { type: 'boolean' }, root: { type: 'string', default: projectRoot } },
});

const isFileSetting = (name: SettingName) => name in fileSettingsSchema.shape;
const workflowSettingNames = FLAG_SETTING_NAMES.filter((name) => getSettingMetadata(name).workflowInput !== false);

const formatCode = (text: string) => `\`${text}\``;

function renderTable(header: string[], rows: string[][]): string {
  const renderRow = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(renderRow).join('\n');
}

function renderSettingsTable(names: SettingName[]): string {
  const rows = names.map((name) => {
    const { kind, description } = getSettingMetadata(name);
    return [formatCode(name), kind, formatSettingDefault(name) ?? (kind === 'switch' ? 'off' : ''), description];
  });
  return renderTable(['Setting', 'Type', 'Default', 'Description'], rows);
}

function renderYamlMapping(names: SettingName[], getValue: (name: SettingName) => unknown): string {
  return stringify(Object.fromEntries(names.map((name) => [name, getValue(name)])), { lineWidth: 0 }).trimEnd();
}

/** An omitted boolean input arrives as `false`, which would override `skillgate.yaml`, so `false` is passed as unset. */
function formatInputExpression(name: SettingName): string {
  return `\${{ inputs.${name}${getSettingKind(name) === 'switch' ? " || ''" : ''} }}`;
}

/** Omits the inputs for which `getValue` returns a falsy value. */
function renderProviderMapping(getValue: (input: (typeof SERVICE_INPUTS)[number]) => unknown): string {
  const entries = SERVICE_INPUTS.map((input) => [input.name, getValue(input)]).filter(([, value]) => value);
  return stringify(Object.fromEntries(entries), { lineWidth: 0 }).trimEnd();
}

const PROVIDER_VALUES = renderProviderMapping(
  ({ name, isSecret }) => `\${{ ${isSecret ? 'secrets' : 'inputs'}.${name} }}`,
);

const WORKFLOW_BLOCK = `\`\`\`yaml\n${readFileSync(join(projectRoot, 'src/pipelines/init/workflow.yml'), 'utf8')}\`\`\``;

/** The content of each generated section, by file and then by section name. */
const SECTIONS: Record<string, Record<string, string>> = {
  'action.yml': {
    'provider-inputs': renderProviderMapping(({ description }) => ({ description })),
    'setting-inputs': renderYamlMapping(FLAG_SETTING_NAMES, (name) => ({
      description: getSettingMetadata(name).description,
    })),
  },
  '.github/workflows/skillgate.yml': {
    'provider-inputs': renderProviderMapping(
      ({ description, isSecret }) => !isSecret && { type: 'string', description },
    ),
    'provider-secrets': renderProviderMapping(({ description, isSecret }) => isSecret && { description }),
    'plan-provider-values': PROVIDER_VALUES,
    'shard-provider-values': PROVIDER_VALUES,
    'setting-inputs': renderYamlMapping(workflowSettingNames, (name) => ({
      // A number input would default to 0 when it is omitted.
      type: getSettingKind(name) === 'switch' ? 'boolean' : 'string',
      description: getSettingMetadata(name).description,
    })),
    'setting-values': renderYamlMapping(workflowSettingNames, formatInputExpression),
  },
  'README.md': { workflow: WORKFLOW_BLOCK },
  'docs/github.md': { workflow: WORKFLOW_BLOCK },
  'docs/providers.md': {
    'provider-inputs': renderTable(
      ['Input', 'Variable', 'Description'],
      SERVICE_INPUTS.map(({ name, variableName, description, isSecret }) => [
        formatCode(name) + (isSecret ? ' (secret)' : ''),
        formatCode(variableName),
        description,
      ]),
    ),
  },
  'docs/cli.md': {
    commands: renderTable(
      ['Command', 'Description'],
      COMMANDS.map(({ usage, summary }) => [formatCode(usage), summary]),
    ),
  },
  'docs/settings.md': {
    'file-settings': renderSettingsTable(SETTING_NAMES.filter(isFileSetting)),
    'per-skill-settings': renderTable(
      ['Key', 'Description'],
      Object.entries(perSkillSchema.shape).map(([key, field]) => [formatCode(key), field.description ?? '']),
    ),
    'flag-settings': renderSettingsTable(SETTING_NAMES.filter((name) => !isFileSetting(name))),
    'workflow-exceptions': SETTING_NAMES.filter((name) => !workflowSettingNames.includes(name))
      .map((name) => `- ${formatCode(name)}`)
      .join('\n'),
  },
};

/** Replaces the lines between the comments "generated: NAME" and "end generated", at the comments' indentation. */
function replaceSections(path: string, sections: Record<string, string>): string {
  let source = readFileSync(join(options.root, path), 'utf8');
  for (const [name, content] of Object.entries(sections)) {
    const pattern = new RegExp(
      `^( *)((?:#|<!--) generated: ${name}(?: .*)?\\n)[^]*?^( *(?:#|<!--) end generated)`,
      'm',
    );
    if (!pattern.test(source)) {
      throw new Error(`${path} has no section "${name}". Add the comments "generated: ${name}" and "end generated".`);
    }
    source = source.replace(
      pattern,
      (_match, indent, startMarker, endMarker) =>
        `${indent}${startMarker}${content.replace(/^(?=.)/gm, indent)}\n${endMarker}`,
    );
  }
  return source;
}

function renderJsonSchema(schema: z.ZodType, title: string): string {
  const jsonSchema = z.toJSONSchema(schema.meta({ title }), {
    io: 'input',
    target: 'draft-7',
    // zod copies all metadata, and strict validators reject keywords that JSON Schema does not define.
    override: ({ jsonSchema: node }) => {
      for (const key of ['kind', 'valueName', 'defaultText', 'workflowInput']) delete node[key];
    },
  });
  return `${JSON.stringify(jsonSchema, null, 2)}\n`;
}

const generatedFiles = {
  'schemas/evals.schema.json': renderJsonSchema(evalFileSchema, 'skillgate eval file'),
  'schemas/skillgate.schema.json': renderJsonSchema(fileSettingsSchema, 'skillgate.yaml'),
  ...Object.fromEntries(Object.entries(SECTIONS).map(([path, sections]) => [path, replaceSections(path, sections)])),
};

for (const [path, content] of Object.entries(generatedFiles)) {
  const file = join(options.root, path);
  if (!options.check) {
    writeFileSync(file, content);
  } else if (readFileSync(file, 'utf8') !== content) {
    console.error(`${path} is out of date. Run "npm run schemas" and commit the result.`);
    process.exitCode = 1;
  }
}
