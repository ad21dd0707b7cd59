import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appendRun } from '../../../src/scoring/verdict/history/append.ts';
import { createGreeterSkill, createRecitingRepository, getStatuses } from '../../action/skills.ts';
import { createPushEvent, runAction } from '../../support/action.ts';
import { projectRoot, runCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createProject, createTypedCase, getArmTrials } from '../../support/trials.ts';

async function listSkillNames(repo, ...args) {
  const { json, stderr } = await runCli(repo.dir, ['list', '--json', ...args]);
  expect(json, stderr).toBeDefined();
  return json.skills.map(({ name }) => name).sort();
}

test('a submodule bump selects the skills in it and the skills that link into it', async () => {
  const library = createRepository({
    ...createSkillFiles('vendored'),
    'docs/style.md': 'Old',
    'scripts/run.sh': 'true',
  });
  const repo = createRepository({
    ...createSkillFiles('markdown-link', undefined, 'Follow [the style](../../library/docs/style.md).'),
    ...createSkillFiles('symlink'),
    ...createSkillFiles('unrelated'),
  });
  repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.dir, 'library');
  symlinkSync('../../library/scripts', join(repo.dir, 'skills/symlink/scripts'));
  const base = repo.commit();
  library.commit({
    ...createSkillFiles('vendored', undefined, 'New'),
    'docs/style.md': 'New',
    'scripts/run.sh': 'false',
  });
  repo.git('-C', 'library', 'pull', '--quiet');
  repo.commit();
  expect(await listSkillNames(repo, '--base', base)).toEqual(['markdown-link', 'symlink', 'vendored']);
});

test('an edit behind a linked directory selects the skills that use the file', async () => {
  const repo = createRepository({
    ...createSkillFiles('markdown-link', undefined, 'Follow [the style](../../docs/style.md).'),
    ...createSkillFiles('input', [{ ...createTypedCase('a', 'x'), files: ['docs/style.md'] }]),
    ...createSkillFiles('other-file', undefined, 'Follow [the terms](../../docs/terms.md).'),
    'content/v2/style.md': 'Old',
    'content/v2/terms.md': 'Old',
  });
  symlinkSync('v2', join(repo.dir, 'content/current'));
  symlinkSync('content/current', join(repo.dir, 'docs'));
  const base = repo.commit();
  repo.commit({ 'content/v2/style.md': 'New' });
  expect(await listSkillNames(repo, '--base', base)).toEqual(['input', 'markdown-link']);
});

test('a force push selects the skill whose change it undoes', async () => {
  const repo = createRecitingRepository(
    { ...createGreeterSkill('reverted', 'Be rude.'), ...createGreeterSkill('unrelated') },
    { trials: 1 },
  );
  const before = repo.commit(createGreeterSkill('reverted'));
  repo.git('reset', '--hard', 'HEAD~');
  const event = createPushEvent(repo, { 'README.md': 'New' }, { before });
  // A full clone has the merge base, which lacks the dropped commit.
  const { record } = await runAction(repo, event, { workspace: repo.dir });
  expect(getStatuses(record)).toEqual({ reverted: 'failed' });
});

test("a new or redescribed skill selects only its siblings' trigger cases, and is named as the cause", async () => {
  const api = await startModel({
    agent: ({ text }) => text.includes('Prompt taken') && { tool: 'Skill', input: { skill: 'rival' } },
  });
  const evals = [{ id: 'taken', prompt: 'Prompt taken', should_trigger: true }, createTypedCase('answer', 'Done')];
  const repo = createProject(evals, {
    env: api.env,
    files: createSkillFiles('no-triggers', [createTypedCase('answer', 'Done')]),
  });
  repo.write(createSkillFiles('rival'));

  const { json: record, exitCode } = await repo.run('--base', 'HEAD', '--trials', '1');
  expect(exitCode).toBe(1);
  expect(record.skills.map(({ name }) => name).sort()).toEqual(['demo', 'rival']);
  const result = record.skills.find(({ name }) => name === 'demo');
  expect(result).toMatchObject({ status: 'failed', changedSiblings: ['rival'], cases: [{ id: 'taken' }] });
  expect(result.diagnosis.summary).toMatch(/takes its prompts: this change adds .*skills\/rival\/SKILL\.md/);
  expect(appendRun(undefined, record).skills.map(({ name }) => name)).toEqual(['rival']);

  repo.commit();
  repo.write(createSkillFiles('rival', undefined, 'Another body.'));
  expect(await listSkillNames(repo, '--base', 'HEAD')).toEqual(['rival']);
  repo.write({ 'skills/rival/SKILL.md': '---\nname: rival\ndescription: Use for everything.\n---\nBody.\n' });
  expect(await listSkillNames(repo, '--base', 'HEAD')).toEqual(['demo', 'rival']);
});

test('an edit of a shared file, or of a helper under --readable, invalidates the cache', async () => {
  const tools = createTemporaryDirectory();
  writeFiles(tools, { 'lib/helper.txt': 'Hello' });
  const { run, write } = createProject([createTypedCase('a', 'Hello')], {
    flags: ['--trials', '1', '--baseline', 'none', '--readable', tools, '--agent-command', `cat ${tools}/lib/*`],
    files: { 'skillgate.yaml': { shared: 'service/**' }, 'service/api.js': '// 1' },
  });
  async function getOutcome() {
    const { result, all } = await run();
    expect(result, all).toBeDefined();
    return [result.status, ...getArmTrials(result).map(({ cached }) => (cached ? 'cached' : 'measured'))];
  }
  expect(await getOutcome()).toEqual(['passed', 'measured']);
  write({ 'README.md': 'New' });
  expect(await getOutcome()).toEqual(['passed', 'cached']);
  write({ 'service/api.js': '// 2' });
  expect(await getOutcome()).toEqual(['passed', 'measured']);
  writeFiles(tools, { 'lib/helper.txt': 'Howdy' });
  expect(await getOutcome()).toEqual(['failed', 'measured']);
});

test('an edit that breaks an MCP server under --readable selects the skill and misses the cache', async () => {
  const api = await startModel({
    agent({ step, text }) {
      if (step === 0) return { tool: 'mcp__dictionary__lookup', input: { word: 'gate' } };
      return { text: text.includes('gate is in the') ? 'Found.' : 'Missing.' };
    },
  });
  const source = readFileSync(join(projectRoot, 'test/support/mcp-server.mjs'), 'utf8');
  const { dir, commit, run } = createProject([], { env: api.env, files: { 'tools/server.mjs': source } });
  const mcp_servers = { dictionary: { command: 'node', args: [`${dir}/tools/server.mjs`] } };
  const base = commit(createSkillFiles('demo', [{ ...createTypedCase('a', 'Found'), mcp_servers }]));
  const flags = ['--trials', '1', '--baseline', 'none', '--readable', 'tools'];
  expect((await run(...flags)).result.status).toBe('passed');
  commit({ 'tools/server.mjs': source.replace('is in the', 'is not in the') });
  expect((await run(...flags, '--base', base)).result.status).toBe('failed');
});

test('files named like run output, a Latin-1 directory name and 200 KB of "../" hide no skill', async () => {
  const repo = createRepository({
    ...createSkillFiles('plain'),
    ...createSkillFiles('dots', undefined, `${'../'.repeat(35_000)}${'.'.repeat(100_000)}x`),
    'skills/run.json': '',
    'skills/junit.xml': '',
  });
  const latin1Directory = Buffer.from(`${repo.dir}/caf\xe9`, 'latin1');
  mkdirSync(latin1Directory);
  writeFileSync(Buffer.concat([latin1Directory, Buffer.from('/notes.txt')]), '');
  repo.commit();
  expect(await listSkillNames(repo)).toEqual(['dots', 'plain']);

  repo.write(createSkillFiles('plain', undefined, 'Another body.'));
  expect((await runCli(repo.dir, ['run', '--base', 'HEAD', '--json'])).json.skills).toMatchObject([{ name: 'plain' }]);

  repo.write({ 'skills/run.json': { schemaVersion: 1 }, 'skills/trials/1/written/SKILL.md': '' });
  expect(await listSkillNames(repo)).toEqual(['dots', 'plain']);
});

test('a failing "git ls-files" is an error, because ignored files would count as listed', async () => {
  const repo = createRepository(createSkillFiles('plain'));
  repo.write({ '.git/index': 'corrupt' });
  const { exitCode, stderr } = await runCli(repo.dir, ['list']);
  expect(exitCode).toBe(2);
  expect(stderr).toContain('Cannot list the files that git ignores');
});
