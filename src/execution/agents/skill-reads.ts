import * as z from 'zod';
import { parseJson } from '../../core/json.ts';
import type { ToolCall } from '../../record/trial.ts';
import type { AgentTask } from './agent.ts';

const SKILL_FILE = /\.(?:(?:claude|agents)\/skills|plugins(?:\/[^/\s]+){0,20})\/([^/*?$]+)\/SKILL\.md/g;
/** Frontmatter lines, which a command may print after a line number. */
const DESCRIPTION_LINE = /^[^a-z\n]*description\s*:/im;
const NAME_LINE = /^[^a-z\n]*name\s*:\s*["']?(.*?)["']?\r?$/gim;

const inputSchema = z.object({ file_path: z.string().optional(), command: z.string().optional() });

const findSkillDirectories = (text: string) => [...text.matchAll(SKILL_FILE)].flatMap(([, name]) => name ?? []);

function findSkillsRead({ name, input, output, failed }: ToolCall, { skill }: AgentTask): string[] {
  if (name !== 'Read' && name !== 'Bash') return [];
  const { file_path = '', command = '' } = inputSchema.safeParse(parseJson(input)).data ?? {};
  if (name === 'Read') return failed ? [] : findSkillDirectories(file_path);
  if (!DESCRIPTION_LINE.test(output)) return [];
  // After `cd`, or through a glob, only the output shows which file was printed.
  const isPrinted = skill && [...output.matchAll(NAME_LINE)].some(([, printedName]) => printedName === skill.name);
  return [...findSkillDirectories(command), ...(isPrinted ? [skill.directory] : [])];
}

/** Reports each installed skill whose SKILL.md the finished `call` read or printed, which loads the skill. */
export function reportSkillReads(call: ToolCall, task: AgentTask): void {
  for (const directoryName of new Set(findSkillsRead(call, task))) task.onSkillLoaded(directoryName);
}
