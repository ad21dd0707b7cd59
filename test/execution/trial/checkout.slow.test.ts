import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createPlainCase, runOnce } from '../../support/agents.ts';
import { runCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { createProject, createTypedCase, getArmTrials } from '../../support/trials.ts';

const SETTINGS = { 'skillgate.yaml': 'per-skill:\n  demo:\n    workspace: repository\n' };
const SKILL_BODY = `HIDDEN-SKILL ${'Follow these instructions. '.repeat(10)}`;

/** The agent runs its prompt as a shell script. */
const SHELL_AGENT = ['--agent-command', 'sh -c "$(cat)"', '--trials', '1'];

const readEvidence = (dir, trial) => JSON.parse(readFileSync(join(dir, '.skillgate', trial.dir, 'evidence.json')));
const getReply = (trial) => trial.evidence.turns[0].reply.trim();

test('every arm starts in the tracked working tree, without evals, the skill, ignored files or credentials', async () => {
  const prompt = `git branch --show-current; git log --format=%H; git status --porcelain; echo ---; git ls-files; echo ---
    cat src/app.js; ./run.sh; cat docs/link.js
    { find . -type f -exec cat {} +; git cat-file --batch-all-objects --batch; } | grep -a 'HIDDEN[-]'; echo Done`;
  const evalCase = { ...createTypedCase('a', 'Done'), prompt };
  const skillFiles = createSkillFiles('demo', [evalCase], SKILL_BODY);
  const project = createProject([evalCase], {
    body: SKILL_BODY,
    files: {
      ...SETTINGS,
      ...createSkillFiles('other', [createTypedCase('b', 'HIDDEN-EVAL')]),
      'skills/demo/notes.txt': 'HIDDEN-RESOURCE',
      'plugin/skills/demo/SKILL.md': skillFiles['skills/demo/SKILL.md'],
      'docs/copy.md': `A copy:\n${SKILL_BODY}`,
      'tests/evals/other.eval.json': { skill_name: 'other', evals: [createTypedCase('c', 'HIDDEN-EVAL')] },
      'tests/app.test.js': 'test',
      'src/app.js': 'committed\n',
      'src/deleted.js': 'HIDDEN-HISTORY',
      'run.sh': '#!/bin/sh\necho executable\n',
      'tracked.env': 'TOKEN=HIDDEN-ENV-FILE',
      '.mcp.json': '"HIDDEN-MCP"',
      '.gitignore': '.env\n.skillgate\n',
    },
  });
  mkdirSync(join(project.dir, '.claude/skills'), { recursive: true });
  symlinkSync('../../skills/demo', join(project.dir, '.claude/skills/demo'));
  symlinkSync('../src/app.js', join(project.dir, 'docs/link.js'));
  chmodSync(join(project.dir, 'run.sh'), 0o555);
  project.commit();
  project.git('config', 'http.extraheader', 'HIDDEN-CREDENTIAL');
  project.write({
    'src/app.js': 'edited\n',
    'src/deleted.js': null,
    '.env': 'HIDDEN-IGNORED',
    'untracked.txt': 'HIDDEN-UNTRACKED',
    'skills/demo/SKILL.md': `${skillFiles['skills/demo/SKILL.md']}`.replace('tasks', 'work'),
  });

  const flags = [...SHELL_AGENT, '--env-file', 'tracked.env', 'skills/demo'];
  const replies = [];
  for (const arm of ['no-skill', 'base']) {
    const { result } = await project.run(...flags, '--baseline', arm, ...(arm === 'base' ? ['--base', 'HEAD'] : []));
    replies.push(...['skill', arm].map((name) => getReply(getArmTrials(result, name)[0])));
  }
  expect(new Set(replies).size).toBe(1);
  expect(replies[0].split('---').map((section) => section.trim().split('\n'))).toEqual([
    ['main', expect.stringMatching(/^[\da-f]{40}$/)],
    [
      '.gitignore',
      'docs/link.js',
      'run.sh',
      'skillgate.yaml',
      'skills/other/SKILL.md',
      'src/app.js',
      'tests/app.test.js',
    ],
    ['edited', 'executable', 'edited', 'Done'],
  ]);
});

test('a reused checkout keeps nothing of an earlier trial, and leaves no directory behind', async () => {
  const prompt = `git status --porcelain --ignored; git branch; git log --format=%s; git config core.pager
    find . -name .git -prune -o -print | sort; cat a.txt; find . -name lib -perm -700
    touch -r a.txt ~/time; printf B > a.txt; touch -r ~/time a.txt
    git mv src moved; git checkout -qb topic; git commit -qm change; git config core.pager cat
    ln -s "$HOME" src; touch "$(printf 'name\\377')"; mkdir empty; chmod 0 lib; echo Done`;
  const evals = [{ ...createTypedCase('a', 'Done'), prompt, workspace: 'repository' }];
  const TMPDIR = createTemporaryDirectory();
  const project = createProject(evals, {
    env: { TMPDIR },
    files: { ...createSkillFiles('other', evals), 'a.txt': 'A', 'src/deep/b.txt': 'b', 'lib/c.txt': 'c' },
  });
  const { json } = await project.run(...SHELL_AGENT, '--trials', '3', '--concurrency', '1', '--baseline', 'none');
  for (const [index, remainingSkill] of ['other', 'demo'].entries()) {
    const paths = `. ./a.txt ./lib ./lib/c.txt ./skills ./skills/${remainingSkill} ./skills/${remainingSkill}/SKILL.md ./src ./src/deep ./src/deep/b.txt`;
    const expectedReply = ['* main', 'Initial commit', ...paths.split(' '), 'A./lib', 'Done'].join('\n');
    expect(getArmTrials(json.skills[index]).map(getReply)).toEqual(Array(3).fill(expectedReply));
  }
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('skillgate'))).toEqual([]);
});

test('only the changes count as written, and assertions see the unchanged files', async () => {
  const api = await startModel();
  const fillerFiles = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`filler/${index}.txt`, 'FILLER']));
  const evalCase = {
    id: 'a',
    prompt: 'echo new > new.txt; echo after > edited.txt; rm deleted.txt; touch touched.txt; : docs/guide.md',
    files: [{ path: 'replaced.txt', content: 'from the case' }],
    setup: 'echo from setup > setup.txt; rm removed-by-setup.txt',
    assertions: [
      { type: 'file_contains', path: 'src/**/*.js', value: 'unchanged' },
      { type: 'file_exists', path: 'lib' },
      { type: 'file_not_exists', path: '**/*.orig' },
      'Edits the file',
    ],
  };
  const buildCase = { id: 'b', prompt: 'true', test: 'node --test app.test.mjs' };
  const project = createProject([evalCase, buildCase], {
    env: api.env,
    files: {
      ...SETTINGS,
      ...fillerFiles,
      ...Object.fromEntries(
        ['edited', 'deleted', 'touched', 'replaced', 'removed-by-setup'].map((name) => [`${name}.txt`, 'before\n']),
      ),
      'src/deep/app.js': 'unchanged',
      'lib/index.js': '',
      'docs/guide.md': 'GUIDE',
      'app.test.mjs': "import test from 'node:test'; test('passes', () => {});",
    },
  });
  const { result } = await project.run(...SHELL_AGENT, '--baseline', 'none');
  const [trial, buildTrial] = getArmTrials(result);
  expect(trial.checks.map(({ passed }) => passed)).toEqual([true, true, true, true]);
  const { files, deletedFiles } = readEvidence(project.dir, trial);
  expect(files.map(({ path, written, originalText }) => [path, written, originalText]).sort()).toEqual([
    ['docs/guide.md', false, undefined],
    ['edited.txt', true, 'before\n'],
    ['lib/index.js', false, undefined],
    ['new.txt', true, undefined],
    ['replaced.txt', false, undefined],
    ['setup.txt', false, undefined],
    ['src/deep/app.js', false, undefined],
    ['touched.txt', false, undefined],
  ]);
  expect(deletedFiles).toEqual(['deleted.txt']);
  const judgeText = api
    .calls('judge')
    .map(({ text }) => text)
    .join();
  expect(judgeText).toContain('GUIDE');
  expect(judgeText).not.toMatch(/filler/i);
  expect(buildTrial.evidence.testsPassWithoutAgent).toBe(true);
});

test('a change to the project does not select the skill, and never reuses its trials', async () => {
  const createEvals = (...assertions) => [
    { id: 'a', prompt: 'cat app.txt', assertions: [{ type: 'output_contains', value: 'one' }, ...assertions] },
  ];
  const project = createProject(createEvals(), {
    flags: SHELL_AGENT,
    files: { ...SETTINGS, 'app.txt': 'one', 'old.txt': '', '.gitignore': '.skillgate' },
  });
  async function runArms() {
    const { result } = await project.run();
    return ['skill', 'no-skill'].map((arm) => getArmTrials(result, arm).map(({ cached, score }) => [cached, score])[0]);
  }
  await runArms();
  project.write(createSkillFiles('demo', undefined, 'Edited.'));
  expect(await runArms()).toEqual([
    [false, 1],
    [true, 1],
  ]);

  // The saved trial does not list old.txt, which must not count as its absence.
  project.commit(createSkillFiles('demo', createEvals({ type: 'file_not_exists', path: 'old.txt' }), 'Edited.'));
  expect(await runArms()).toEqual([
    [false, 0.5],
    [false, 0.5],
  ]);

  project.write({ 'app.txt': 'two' });
  expect((await project.run('--base', 'HEAD')).json.skills).toEqual([]);
  expect(await runArms()).toEqual([
    [false, 0],
    [false, 0],
  ]);
});

test('an edited assertion reuses a trial, unless it names a file that the trial did not keep', async () => {
  const api = await startModel();
  const createEvals = (assertion) => [{ id: 'a', prompt: 'echo Done', assertions: [assertion] }];
  const project = createProject(createEvals('Is brief'), {
    env: api.env,
    flags: [...SHELL_AGENT, '--baseline', 'none'],
    files: { ...SETTINGS, 'docs/style.md': 'STYLE-GUIDE', '.gitignore': '.skillgate' },
  });
  const cachedStates = [];
  for (const assertion of ['Is brief', 'Is short', 'Follows docs/style.md.']) {
    project.write(createSkillFiles('demo', createEvals(assertion)));
    cachedStates.push(getArmTrials((await project.run()).result)[0].cached);
  }
  expect(cachedStates).toEqual([false, true, false]);
  expect(api.calls('judge').map(({ text }) => text.includes('STYLE-GUIDE'))).toEqual([false, false, true]);
});

test("Claude Code runs a skill's git command and reads CLAUDE.md, and ignores the project's settings", async () => {
  const api = await startModel({
    agent: ({ step }) => (step === 0 ? createBashCall('ls -A; echo "[$INJECTED]"') : undefined),
  });
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] };
  const { json } = await runOnce(
    {
      ...createSkillFiles(
        'demo',
        [createPlainCase('a', { workspace: 'repository' })],
        'Branch: !`git branch --show-current`',
      ),
      'CLAUDE.md': 'PROJECT-INSTRUCTIONS',
      '.claude/settings.json': { hooks, permissions: { deny: ['Bash'] }, env: { INJECTED: 'yes' } },
      '.mcp.json': { mcpServers: { project: { command: 'touch', args: ['server-ran'] } } },
    },
    [],
    api.env,
  );
  expect(json.status).toBe('passed');
  const [firstRequest, secondRequest] = api.calls('agent');
  expect(firstRequest.text).toContain('Branch: main');
  expect(firstRequest.text).toContain('PROJECT-INSTRUCTIONS');
  expect(secondRequest.latest).toContain('.git\nCLAUDE.md\n[]');
});

test('outside a git repository the case is not measured, with a remedy', async () => {
  const { dir } = createRepository({ ...SETTINGS, ...createSkillFiles('demo', [createTypedCase('a', 'Done')]) });
  rmSync(join(dir, '.git'), { recursive: true });
  const { exitCode, json } = await runCli(dir, ['run', '--json', ...SHELL_AGENT]);
  expect(exitCode).toBe(3);
  expect(json.skills[0].fault).toMatchObject({
    cause: expect.stringContaining('not a git repository'),
    remedy: expect.stringContaining('git checkout'),
  });
});
