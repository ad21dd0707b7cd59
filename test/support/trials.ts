import { readdirSync, readFileSync } from 'node:fs';
import { runCli } from './cli.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from './repository.ts';

/** A command agent that replies with the installed skill's text, and starts quickly. */
export const RECITER = 'cat "$SKILLGATE_SKILL_DIR/SKILL.md" 2>/dev/null || echo no skill';

export const createJudgedCase = (id, assertion = 'Is polite') => ({
  id,
  prompt: `Task ${id}`,
  assertions: [assertion],
});
export const createTypedCase = (id, value) => ({
  id,
  prompt: `Task ${id}`,
  assertions: [{ type: 'output_contains', value }],
});

export const createApiError = (status, type, message, headers = {}) => ({ status, error: { type, message }, headers });

export const getArmTrials = (result, arm = 'skill') =>
  result.cases.flatMap(({ arms }) => arms.find((candidate) => candidate.arm === arm)?.trials ?? []);

/** A repository with the skill `demo`, and a `run` function whose runs share one cache. */
export function createProject(evals, { env = {}, flags = [], body, files } = {}) {
  const repo = createRepository({ ...createSkillFiles('demo', evals, body), ...files });
  const HOME = createTemporaryDirectory();
  async function command(name, ...args) {
    const startedAt = Date.now();
    const cliResult = await runCli(repo.dir, [name, '--json', ...args], { HOME, ...env });
    return { ...cliResult, result: cliResult.json?.skills[0], seconds: (Date.now() - startedAt) / 1000 };
  }
  return { ...repo, HOME, command, run: (...args) => command('run', ...flags, ...args) };
}

/** The command lines of the running processes that contain `marker`. */
export function findProcesses(marker) {
  const readCommandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc')
    .filter(Number)
    .map(readCommandLine)
    .filter((line) => line.includes(marker));
}
