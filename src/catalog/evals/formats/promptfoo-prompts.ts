import { readText } from '../parser/document.ts';
import { type DocumentNode, isMapping } from '../parser/node.ts';
import { findIncludedFiles, type ParseContext } from './format.ts';

export type Variables = Record<string, string>;

/** `absent`: the file has no template, or the template is the skill itself. `script`: code builds the prompt. */
export type Template = { kind: 'text' | 'chat'; source: string } | { kind: 'absent' | 'script' };

type Request = { prompt: string; skipped?: string };

const VARIABLE = /\{\{\s*([\w-]+)\s*\}\}/g;
const PROMPT_VARIABLES = [
  'prompt',
  'user_message',
  'user_prompt',
  'user_request',
  'message',
  'query',
  'question',
  'request',
  'task',
  'input',
];
const SCRIPTED: Request = {
  prompt: '',
  skipped: 'Its prompt is built by a script or a template. Write it out in an evals.yaml.',
};

export const renderTemplate = (template: string, variables: Variables) =>
  template.replace(VARIABLE, (placeholder, name) => variables[name] ?? placeholder);

/** Whether `template` has Nunjucks syntax other than the substitution of a defined variable. */
export const usesUnsupportedSyntax = (template: string, variables: Variables) =>
  /\{[{%]/.test(template.replace(VARIABLE, (placeholder, name) => (name in variables ? '' : placeholder)));

const listVariableNames = (template: string) => [...template.matchAll(VARIABLE)].map(([, name = '']) => name);

function parseTemplate(source: string): Template {
  return { kind: /^\s*(\[\s*\{|-\s+(role|content):)/.test(source) ? 'chat' : 'text', source };
}

function loadTemplates(root: DocumentNode, source: string, reading: ParseContext): Template[] {
  if (/^exec:|^(file:\/\/)?\S+\.(m?[jt]s|cjs|py|sh|rb)(:[\w.]+)?$/.test(source)) return [{ kind: 'script' }];
  if (!/^file:\/\/|^[^\s{]+\.(txt|md|j2|json|ya?ml)$/.test(source)) return [parseTemplate(source)];
  if (source.endsWith('SKILL.md')) return [{ kind: 'absent' }];
  if (/\{\{|\.(csv|jsonl)$/.test(source)) return [{ kind: 'script' }];
  return findIncludedFiles(root, source.replace('file://', ''), reading).flatMap((file) => {
    const content = readText(reading.tree, file);
    if (/\.(json|ya?ml)$/.test(file)) return { kind: 'chat', source: content };
    return (file.endsWith('.txt') ? content.split(/^---\r?$/m) : [content])
      .filter((section) => section.trim())
      .map((section) => parseTemplate(section.trim()));
  });
}

/** The templates under `prompts`: a string, a list, or a mapping from a path to a label. */
export function readTemplates(root: DocumentNode, reading: ParseContext): Template[] {
  const prompts = root.get('prompts');
  const sources = isMapping(prompts.value)
    ? Object.keys(prompts.value)
    : prompts.items.flatMap((item) => (isMapping(item.value) ? item.get('raw', 'id') : item).texts);
  return sources.length > 0 ? sources.flatMap((source) => loadTemplates(root, source, reading)) : [{ kind: 'absent' }];
}

function holdsSkill(name: string, value: string | undefined): boolean {
  if (/skill/i.test(name) || value?.endsWith('SKILL.md')) return true;
  return /system/i.test(name) && (value === undefined || value.startsWith('file://'));
}

/** Without a template, the request is a variable with a conventional name. `assertionSource` may use the others. */
function selectPromptVariable(variables: Variables, assertionSource: string): Request {
  const promptName = PROMPT_VARIABLES.find((name) => name in variables);
  if (!promptName) return SCRIPTED;
  const usedNames = [promptName, ...listVariableNames(assertionSource)];
  const unusedName = Object.keys(variables).find(
    (name) => !usedNames.includes(name) && !holdsSkill(name, variables[name]),
  );
  return {
    prompt: variables[promptName] ?? '',
    skipped: unusedName && `It sets the variable "${unusedName}", and has no template under "prompts" that uses it.`,
  };
}

function applyTemplate(template: Template, variables: Variables, assertionSource: string): Request {
  if (!('source' in template))
    return template.kind === 'script' ? SCRIPTED : selectPromptVariable(variables, assertionSource);
  const { kind, source } = template;
  if (/\{[{%]/.test(source.replace(VARIABLE, ''))) return SCRIPTED;
  const names = listVariableNames(source);
  const requestNames = names.filter((name) => !holdsSkill(name, variables[name]));
  const embedsSkill = requestNames.length < names.length || (kind === 'chat' && source.includes('SKILL.md'));
  if (embedsSkill && requestNames.length === 0) return selectPromptVariable(variables, assertionSource);
  if (embedsSkill) return { prompt: requestNames.map((name) => variables[name] ?? `{{${name}}}`).join('\n\n') };
  if (kind === 'text') return { prompt: renderTemplate(source, variables) };
  return { prompt: '', skipped: 'Its "prompts" entry is a list of chat messages. Write it out in an evals.yaml.' };
}

/** The user's request under each template, without duplicates. An embedded skill is omitted, since it is installed. */
export function buildRequests(templates: Template[], variables: Variables, assertionSource: string): Request[] {
  const requests = templates
    .map((template) => applyTemplate(template, variables, assertionSource))
    .map((request) => (request.skipped || !/^$|file:\/\/|\{\{/.test(request.prompt) ? request : SCRIPTED));
  return [...new Map(requests.map((request) => [request.prompt, request])).values()];
}
