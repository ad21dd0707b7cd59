import { splitWords } from './dependency-set.ts';
import type { BuildCase, Case } from './evals/case.ts';
import { listPluginPrograms } from './plugin-files.ts';
import type { Skill } from './skill.ts';
import { parseToolList, readInstructions } from './skill-references.ts';

/** Compilers, interpreters and package managers, which are part of the machine and not of an agent's project. */
const TOOLCHAINS = new Set(
  'bun bundle cargo cmake composer deno dotnet elixir g++ gcc go gradle java javac make mix mvn node npm npx php pip pip3 pnpm poetry python python3 ruby rustc swift uv uvx yarn'.split(
    ' ',
  ),
);
const COMMON_TOOLS = new Set(
  'ansible aws az curl docker ffmpeg gcloud gh git glab helm jq kubectl libreoffice magick mysql pandoc pdftotext podman psql pytest rg soffice sqlite3 terraform wget yq'.split(
    ' ',
  ),
);
const SHELL_BUILTINS = new Set(
  'cd command echo eval exec exit export false printf pushd pwd read set source test trap true type ulimit umask unset wait'.split(
    ' ',
  ),
);
/** A command with these can choose among programs or change where they are found, which only running it shows. */
const DYNAMIC_SYNTAX =
  /\|\||<<|\$\(|`|\(\)|\bPATH=|\b(if|for|while|case|source|eval|alias|which|command -v)\b|(^|[;&] *)\. /;

const COMMAND_PREFIX =
  /^[ \t]{0,80}|(?<!`)`|[|;&($"'!] ?|\b([Rr]un(ning|s)?|[Uu]s(es?|ing)|[Cc]alls?|with|via|exec|env|xargs|sudo|then|do)( the)? /;

export const isWellKnownProgram = (name: string) => TOOLCHAINS.has(name) || COMMON_TOOLS.has(name);

/** The programs that `command` starts by name, in order. Empty if they depend on its control flow. */
function listPrograms(command: string): string[] {
  if (DYNAMIC_SYNTAX.test(command)) return [];
  return command
    .replace(/"[^"]*"|'[^']*'|\\\n|\d?>&\d/g, '?')
    .split(/[;&|\n()]+/)
    .flatMap((step) => splitWords(step).find((word) => !word.includes('=')) ?? [])
    .filter((word) => !SHELL_BUILTINS.has(word));
}

export const isProgramName = (word: string) => /^[a-z][\w.+-]*$/i.test(word);

/** Whether `text` has `name` as a whole word. */
export const mentionsName = (text: string, name: string) =>
  new RegExp(`(?<![\\w-])${RegExp.escape(name)}(?![\\w-])`).test(text);

/** Whether `text` has `name` as a command: in code, or after a verb such as "run". A code fence's language is not one. */
export const mentionsProgram = (text: string, name: string) =>
  new RegExp(`(${COMMAND_PREFIX.source})${RegExp.escape(name)}(?![\\w-])`, 'm').test(text);

/** The programs of `command` that must exist before it starts. An earlier step can install any other. */
function listRequiredPrograms(command: string): string[] {
  const programs = listPrograms(command).slice(0, /\b(install|enable)\b/.test(command) ? 1 : undefined);
  return programs.filter((name, index) => isProgramName(name) && (index === 0 || TOOLCHAINS.has(name)));
}

/** The programs of the case's test command that the agent is not asked to install. */
export function listTestPrograms(skill: Skill, evalCase: BuildCase): string[] {
  const { tree, readText } = skill.getRepository();
  const readSources = () => [
    ...evalCase.turns,
    ...skill.files.map(({ from }) => readText(from)),
    ...evalCase.files.flatMap((file) =>
      'content' in file ? file.content : [file.from, ...tree.listFilesUnder(file.from)].map(readText),
    ),
  ];
  const isDependency = (name: string) => {
    const declaration = new RegExp(
      `(\\b(install|add)\\b.{0,200}[ "']|["'])${RegExp.escape(name)}(?![\\w-])|^${RegExp.escape(name)}\\s*([=<>~]|$)`,
      'm',
    );
    return readSources().some((text) => declaration.test(text));
  };
  const isRequested = (name: string) =>
    evalCase.turns.some((prompt) => /\binstall/i.test(prompt) && mentionsName(prompt, name));
  return listRequiredPrograms(evalCase.test.command).filter(
    (name) => !isRequested(name) && (TOOLCHAINS.has(name) || !isDependency(name)),
  );
}

/** The programs in the skill's `allowed-tools`, such as `gh` in `Bash(gh pr *)`. */
export const listAllowedPrograms = ({ frontmatter }: Skill) =>
  parseToolList(frontmatter['allowed-tools'])
    .flatMap((tool) => /^Bash\(([\w.+-]+)[\s:)]/.exec(tool)?.[1] ?? [])
    .filter((name) => isProgramName(name) && !SHELL_BUILTINS.has(name));

/** The programs that Claude Code runs when it loads the skill, for each !`command` in its SKILL.md. */
export function listInlinePrograms(skill: Skill): string[] {
  const text = readInstructions(skill).find(({ file }) => file.endsWith('SKILL.md'))?.text ?? '';
  return [...text.matchAll(/(?<=^|\s)!`([^`\n]{1,1000})`/gm)].flatMap(([, command = '']) =>
    listRequiredPrograms(command),
  );
}

/** The programs that `evalCase` itself starts, each with what starts it. */
export function listCasePrograms(skill: Skill, evalCase: Case): { name: string; usage: string }[] {
  const describe = (usage: string) => (name: string) => ({ name, usage });
  const serverPrograms = Object.values(evalCase.mcpServers).flatMap((server) =>
    'command' in server && isProgramName(server.command) ? server.command : [],
  );
  const laterPrograms = [
    ...(evalCase.kind === 'build' ? listTestPrograms(skill, evalCase) : []).map(describe('test command')),
    ...serverPrograms.map(describe('MCP server')),
  ];
  return [
    ...listRequiredPrograms(evalCase.setup ?? '').map(describe('set-up command')),
    ...laterPrograms.filter(({ name }) => !isProvidedBySetup(evalCase, name)),
  ];
}

const isProvidedBySetup = ({ setup }: Case, name: string) =>
  setup !== undefined && (mentionsName(setup, name) || !TOOLCHAINS.has(name));

/** Whether a trial of `evalCase` has the program `name` even though the machine does not. */
export const isProvidedProgram = (skill: Skill, evalCase: Case, name: string) =>
  listPluginPrograms(skill).includes(name) ||
  mentionsName(evalCase.setup ?? '', name) ||
  (evalCase.commandMocks ?? []).some(({ command }) => command === name);
