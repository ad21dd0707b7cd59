import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { createCleanEnvironment, projectRoot, runCli } from '../support/cli.ts';
import { readMarkdown, readXml } from '../support/markup.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

const HOSTILE = '::error::forged \x1b[2J##[error]forged @octocat </details>';
const createCaseExpecting = (id, prompt) => ({ id, prompt, assertions: [{ type: 'output_contains', value: 'ahoy' }] });

/** The agent repeats its prompt, so the first case fails with a hostile reply. */
async function run(env, ...flags) {
  const { dir } = createRepository(
    createSkillFiles('天気', [createCaseExpecting("it's $broken", HOSTILE), createCaseExpecting('fine', 'ahoy')]),
  );
  const args = ['run', '--agent-command', 'cat', '--trials', '1', '--baseline', 'none', ...flags];
  return { dir, ...(await runCli(dir, args, env)) };
}

/** The record of a command that is pasted into a shell. */
async function runShellCommand(command, cwd) {
  const input = `skillgate() { node "$CLI" "$@" --json; }\n${command}`;
  const env = createCleanEnvironment({ CLI: join(projectRoot, '.build/dist/cli.js') });
  return JSON.parse((await execa('sh', { input, cwd, env, extendEnv: false, reject: false })).stdout);
}

test('a failed run prints its evidence inertly and a command that runs just that case, and writes every report', async () => {
  const { dir, exitCode, stdout, all } = await run({ COLUMNS: '40' });
  const lines = stdout.split('\n');
  const [command] = lines.filter((line) => line.startsWith('  skillgate run '));
  expect(exitCode, all).toBe(1);
  expect(stdout).toContain('forged');
  expect(all).not.toMatch(/[^\P{Cc}\n]|^\s*::|##\[/mu);
  expect(lines.filter((line) => stringWidth(line) > 40)).toEqual([command]);
  expect(lines.at(-1)).toBe('  Report: .skillgate/report.html');

  const outputText = (name) => readFileSync(join(dir, '.skillgate', name), 'utf8');
  expect(readMarkdown(outputText('report.md')).rows).toMatchObject([
    { Skill: '天気', Status: expect.stringContaining('failed') },
  ]);
  expect(readXml(outputText('junit.xml'))).toMatchObject({ tests: '2', failures: '1' });
  expect(outputText('report.html')).toContain('<title>skillgate: 1 skill failed</title>');

  expect((await runShellCommand(command, dir)).skills[0].cases).toMatchObject([{ id: "it's $broken", score: 0 }]);
});

test('after a comparison, the command runs both versions again, and not the checkout', async () => {
  const { dir } = createRepository({
    ...createSkillFiles('old', [createCaseExpecting('c', 'hello')]),
    ...createSkillFiles('new', [createCaseExpecting('c', 'hello')]),
  });
  const { stdout } = await runCli(dir, [
    'compare',
    'skills/old',
    'skills/new',
    '--agent-command',
    'cat',
    '--trials',
    '1',
  ]);
  const rerunRecord = await runShellCommand(/^ {2}skillgate .*/m.exec(stdout)[0], dir);
  expect(rerunRecord).toMatchObject({
    labels: { base: 'skills/old', skill: 'skills/new' },
    skills: [{ status: 'failed' }],
  });
});

test.each([
  [{ FORCE_COLOR: '1' }, true],
  [{ FORCE_COLOR: '1', NO_COLOR: '1' }, false],
])('with %o, color is %s', async (env, colored) => {
  expect((await run(env)).stdout.includes('\x1b[31m')).toBe(colored);
});

test('with --json, stdout is the exact record with escapes, and the table goes to stderr', async () => {
  const { json, stdout, stderr } = await run({}, '--json');
  expect(json.skills[0].cases[0].arms[0].trials[0].evidence.turns[0].prompt).toBe(HOSTILE);
  expect(stdout).not.toMatch(/[^\P{Cc}\n]|^\s*::|##\[/mu);
  expect(stderr).toMatch(/^Skill +Status/m);
});

test('of several models, the command runs only the one that failed', async () => {
  const { dir } = createRepository(createSkillFiles('demo', [createCaseExpecting('c', 'hello')]));
  const agent = ['--agent-command', 'echo "$SKILLGATE_MODEL"', '--model', 'ahoy,silent'];
  const { stdout } = await runCli(dir, ['run', ...agent, '--trials', '1']);
  const rerunRecord = await runShellCommand(/^ {2}skillgate .*/m.exec(stdout)[0], dir);
  expect(rerunRecord.skills).toMatchObject([{ agent: { model: 'silent' }, status: 'failed' }]);
});

test('a dry run is still a table at 60 columns', async () => {
  const lines = (await run({ COLUMNS: '60' }, '--dry-run')).stdout.split('\n');
  expect(lines[0]).toMatch(/^Skill +Case +Kind +Arm +Trials +Estimate$/);
  expect(lines.filter((line) => stringWidth(line) > 60)).toEqual([]);
});
