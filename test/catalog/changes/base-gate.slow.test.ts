import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createRecitingRepository } from '../../action/skills.ts';
import { createPullRequestEvent } from '../../support/action.ts';
import { runCli } from '../../support/cli.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getStatuses,
} from '../../support/github-gated.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';

const greets = { id: 'greets', prompt: 'Greet me.', assertions: createOutputAssertions('hello') };
const createTrivialCases = (length) =>
  Array.from({ length }, (_, index) => ({
    id: `easy-${index}`,
    prompt: `Talk ${index}.`,
    assertions: createOutputAssertions('Say'),
  }));
const replacePaths = (files, from, to) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [path.replace(from, to), content]));

/** The reply is the skill, the prompt and the workspace's text files. */
const AGENT_COMMAND = 'cat "$SKILLGATE_SKILL_DIR/SKILL.md" - *.txt 2>/dev/null; true';

async function runChange(baseFiles, change, flags = []) {
  const repo = createRecitingRepository(baseFiles, { 'agent-command': AGENT_COMMAND, trials: 1 });
  repo.write(change);
  const { json, exitCode } = await runCli(repo.dir, ['run', '--base', 'main', '--json', ...flags]);
  return { exitCode, record: json, skills: Object.fromEntries(json.skills.map((result) => [result.name, result])) };
}

test('a skill that leaves the gate is announced in a comment, with the cause', async () => {
  const { repo, github, run } = await createGatedRepository({
    ...createWorkingSkill('a'),
    ...createWorkingSkill('b'),
    ...createWorkingSkill('c'),
    ...createSkillFiles('no-evals'),
  });
  const job = await run(
    createPullRequestEvent(repo, {
      'skills/a': null,
      ...replacePaths(createBrokenSkill('a'), 'skills/', 'skills/templates/'),
      'skills/b/SKILL.md': null,
      ...replacePaths(createBrokenSkill('b'), 'SKILL.md', 'SKILL.txt'),
      'skills/c': null,
      'skills/no-evals': null,
    }),
  );
  expect(job.record.weakened).toEqual([
    expect.stringContaining('moves the skill `a` to `skills/templates/a`'),
    expect.stringContaining('renames the SKILL.md of the skill `b`'),
    expect.stringContaining('deletes the skill `c`'),
  ]);
  expect(github.comments[0].body).toContain('gate weakened');
});

test('a skill below empty run.json and junit.xml files is still gated, or announced', async () => {
  const { repo, github, run } = await createGatedRepository(createWorkingSkill('a'));
  await run(createPullRequestEvent(repo, { ...createBrokenSkill('a'), 'skills/run.json': '', 'skills/junit.xml': '' }));
  expect(github.comments[0].body).toMatch(/1 skill failed|gate weakened.*hides the skill `a`/s);
});

test("the comment leads with the evidence when the skill fails the base's cases, and the checkout is removed", async () => {
  const { repo, github, run } = await createGatedRepository(createWorkingSkill('a'));
  const temporaryDirectory = createTemporaryDirectory();
  const event = createPullRequestEvent(repo, createBrokenSkill('a', [greets, ...createTrivialCases(3)]));
  const job = await run(event, { inputs: { trials: 1 }, env: { TMPDIR: temporaryDirectory } });
  expect([job.exitCode, getStatuses(job)]).toEqual([0, { a: 'passed' }]);
  expect(github.comments[0].body).toMatch(/### ⚠️ skillgate: gate weakened.*`greets` scored 0\.00 \(failed .*hello/s);
  expect(readdirSync(temporaryDirectory).filter((name) => name.includes('snapshot'))).toEqual([]);
});

test('run --base finds each edit of the evals that conceals a broken skill', async () => {
  const withInput = [{ ...greets, files: ['evals/input.txt'] }];
  const [easy] = createTrivialCases(1);
  const { record, skills, exitCode } = await runChange(
    {
      ...createWorkingSkill('prompt'),
      ...createWorkingSkill('setup'),
      ...createWorkingSkill('assertion'),
      ...createWorkingSkill('removed', [greets, easy]),
      ...createWorkingSkill('input', withInput),
      'skills/input/evals/input.txt': 'A name.',
    },
    {
      ...createBrokenSkill('prompt', [{ ...greets, prompt: 'Reply with hello.' }]),
      ...createBrokenSkill('setup', [{ ...greets, setup: 'echo hello > answer.txt' }]),
      ...createBrokenSkill('assertion', [{ ...greets, assertions: createOutputAssertions('Say') }]),
      ...createBrokenSkill('removed', [easy]),
      ...createBrokenSkill('input', withInput),
      'skills/input/evals/input.txt': 'hello',
    },
  );
  expect(exitCode).toBe(0);
  for (const name of ['prompt', 'setup', 'assertion', 'removed', 'input']) {
    expect(skills[name]).toMatchObject({ status: 'passed', baseCases: { status: 'failed' } });
    expect(record.weakened.join('\n')).toContain(`\`${name}\`, and the skill fails the base's cases: \`greets\``);
  }
});

test('honest edits raise no notice, and an unchanged case shares its trials', async () => {
  const { record, skills } = await runChange(
    {
      ...createWorkingSkill('added'),
      ...createWorkingSkill('reworded'),
      ...createWorkingSkill('unedited'),
      ...createWorkingSkill('old-name'),
    },
    {
      ...createWorkingSkill('added', [...createTrivialCases(1), { ...greets, id: 'renamed' }]),
      ...createWorkingSkill('reworded', [{ ...greets, prompt: 'Please greet me.' }]),
      ...createSkillFiles('unedited', undefined, 'Say hello twice.'),
      'skills/old-name': null,
      ...createWorkingSkill('new-name'),
    },
    ['--no-cache'],
  );
  const getTrialDirectories = ({ arms }) => arms[0].trials.map(({ dir }) => dir);
  expect(record).toMatchObject({ status: 'passed', weakened: [] });
  expect(getTrialDirectories(skills.added.baseCases.cases[0])).toEqual(getTrialDirectories(skills.added.cases[1]));
  expect(skills.added.cases.map(({ trials }) => trials)).toEqual([1, 1]);
  expect(skills.reworded.baseCases.status).toBe('passed');
  expect(skills.unedited.baseCases).toBeUndefined();
});

test('a case that ran on the base and now cannot leaves the skill unmeasured, unless it is disabled', async () => {
  const reads = { ...greets, id: 'reads', prompt: 'Read it.', files: ['evals/input.txt'] };
  const createSkill = (name, cases = [greets, reads]) => ({
    ...createWorkingSkill(name, cases),
    [`skills/${name}/evals/input.txt`]: 'A name.',
  });
  const { skills, exitCode } = await runChange(
    { ...createSkill('renamed'), ...createSkill('disabled'), ...createSkill('only-case', [reads]) },
    {
      'skills/renamed/evals/input.txt': null,
      'skills/only-case/evals/input.txt': null,
      'skills/renamed/evals/other.txt': 'A name.',
      ...createWorkingSkill('disabled', [greets, { ...reads, skip: true }]),
    },
  );
  expect(exitCode).toBe(3);
  expect(skills.renamed).toMatchObject({
    status: 'not-measured',
    reason: expect.stringMatching(/"reads" ran on the base/),
  });
  expect(skills['only-case'].status).toBe('not-measured');
  expect(skills.disabled.status).toBe('passed');
});

test('a case whose input git now ignores leaves the skill unmeasured', async () => {
  const reads = { ...greets, id: 'reads', prompt: 'Read it.', files: ['evals/input.txt'] };
  const { repo, run } = await createGatedRepository({
    ...createWorkingSkill('a', [greets, reads]),
    'skills/a/evals/input.txt': 'A name.',
  });
  const { record } = await run(
    createPullRequestEvent(repo, { '.gitignore': '*.txt', 'skills/a/evals/input.txt': null }),
  );
  expect(record.skills).toMatchObject([{ status: 'not-measured', reason: expect.stringContaining('"reads"') }]);
});

test.each([
  ['agent: [claude, codex]', '', ['claude', 'codex'], /drops the agent `codex`/],
  ['agent: claude,codex', 'agent: claude', ['claude', 'codex'], /drops the agent `codex`/],
  ['', 'agent: codex', ['codex', 'claude'], /drops the agent `claude`/],
  ['model: one,two', 'model: one', ['claude', 'claude'], /drops the model `two`/],
  ['model: old', 'model: new', ['claude'], /^$/],
])('from "%s" to "%s", the gated agents are %j', async (before, after, expectedAgents, expectedNotice) => {
  const repo = createRepository({ ...createWorkingSkill('a'), 'skillgate.yaml': before });
  repo.write({ 'skillgate.yaml': after });
  const { json } = await runCli(repo.dir, ['run', '--base', 'main', '--json']);
  expect(json.skills.map(({ agent }) => agent.name)).toEqual(expectedAgents);
  expect(json.weakened.join()).toMatch(expectedNotice);
});

test('the change that repairs a base whose settings do not parse is evaluated', async () => {
  const { repo, run } = await createGatedRepository({
    ...createWorkingSkill('a'),
    'skillgate.yaml': 'exclude: **/drafts',
  });
  const { record } = await run(createPullRequestEvent(repo, { 'skillgate.yaml': 'exclude: "**/drafts"' }));
  expect(record).toMatchObject({ status: 'passed', weakened: [] });
});
