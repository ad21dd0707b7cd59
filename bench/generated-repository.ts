import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

export const JUDGED = [
  'Opens with the conclusion',
  'Explains each term where it first appears',
  'Ends with one next step',
  'Keeps to one page',
];

export const getPrompt = (name: string, index: number) =>
  `Write part ${index + 1} of the ${name} report for a reader who is new to the subject.`;

function skillFiles(name: string, cases: number, format: 'json' | 'yaml'): Record<string, string> {
  const evals = Array.from({ length: cases }, (_, index) => ({
    id: `case-${index + 1}`,
    prompt: getPrompt(name, index),
    expected_output: 'A short report that opens with its conclusion.',
    assertions: JUDGED,
  }));
  const steps = Array.from(
    { length: 60 },
    (_, index) => `${index + 1}. Check one more part of the draft, and mend it.`,
  );
  return {
    [`skills/${name}/SKILL.md`]: [
      `---\nname: ${name}\ndescription: Writes ${name} reports. Use when the user asks for one.\n---\n`,
      'Follow [the guide](references/guide.md).\n',
      ...steps,
    ].join('\n'),
    [`skills/${name}/references/guide.md`]: `# How a ${name} report is laid out\n`,
    [`skills/${name}/evals/evals.${format}`]: (format === 'json' ? JSON.stringify : stringify)(
      { skill_name: name, evals },
      null,
      2,
    ),
  };
}

/** A temporary git repository whose one commit on `main` holds a README and `skills/skill-1` onwards. The caller removes it. */
export function generateRepository(options: { skills: number; cases?: number; format?: 'json' | 'yaml' }): string {
  const { skills, cases = 10, format = 'json' } = options;
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'skillgate-bench-')));
  writeFileSync(join(directory, 'README.md'), '# Generated skills\n');
  for (let index = 1; index <= skills; index++) {
    for (const [path, content] of Object.entries(skillFiles(`skill-${index}`, cases, format))) {
      mkdirSync(dirname(join(directory, path)), { recursive: true });
      writeFileSync(join(directory, path), content);
    }
  }
  const config = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0'];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const runGit = (...args: string[]) => execFileSync('git', [...config, ...args], { cwd: directory, env });
  runGit('init', '--quiet', '--initial-branch', 'main');
  runGit('add', '--all');
  runGit('commit', '--quiet', '--message', 'Add the skills');
  return directory;
}
