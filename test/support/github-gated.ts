import { runAction } from './action.ts';
import { startTestGitHub } from './github.ts';
import { createRepository, createSkillFiles } from './repository.ts';

export const createOutputAssertions = (...texts) => texts.map((value) => ({ type: 'output_contains', value }));

const CASES = [{ id: 'greets', prompt: 'Greet me.', assertions: createOutputAssertions('hello') }];
export const createWorkingSkill = (name, cases = CASES) => createSkillFiles(name, cases, 'Say hello.');
export const createBrokenSkill = (name, cases = CASES) => createSkillFiles(name, cases, 'Say nothing.');

// An agent command that prints SKILL.md needs no model, so these tests spend their time on git and GitHub.
const INPUTS = { 'agent-command': 'cat "$SKILLGATE_SKILL_DIR/SKILL.md"', baseline: 'none', 'no-sandbox': true };

/** Creates a repository with `files` and a fake GitHub. `run` runs the built Action on an event. */
export async function createGatedRepository(files) {
  const [repo, github] = [createRepository(files), await startTestGitHub()];
  const run = (event, { inputs, ...options } = {}) =>
    runAction(repo, event, { github, ...options, inputs: { ...INPUTS, ...inputs } });
  return { repo, github, run };
}

export const getStatuses = ({ record }) => Object.fromEntries(record.skills.map(({ name, status }) => [name, status]));

export const getWarningMessages = ({ annotations }) =>
  annotations.flatMap(({ command, file, message }) => (command === 'warning' && !file ? message : []));
