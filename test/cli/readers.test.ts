import { expect, test } from 'vitest';
import { CASE } from '../support/catalog.ts';
import { runCli } from '../support/cli.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

/** Runs `check`, and returns each problem as `level file:line: message`. */
async function checkRepository({ dir }) {
  const { exitCode, json } = await runCli(dir, ['check', '--json']);
  const findings = json.problems.map(({ level, file, line, message }) => `${level} ${file}:${line ?? ''}: ${message}`);
  return { exitCode, findings: findings.sort() };
}

async function listCaseIds({ dir }) {
  const { json } = await runCli(dir, ['list', '--json']);
  return Object.fromEntries(json.skills.map(({ path, cases }) => [path, cases.map(({ id }) => id)]));
}

const matchAll = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test("another tool's file beside a valid evals.json is named, and the valid cases run", async () => {
  const project = createRepository({
    ...createSkillFiles('a', [
      { id: 'one', prompt: 'Do it', assertions: [{ type: 'output_contains', value: 'Done' }] },
    ]),
    'skills/a/evals/baseline.yaml': 'skill: a\nevals:\n  - { id: one, score: 0.9 }\n',
    'skills/a/evals/baseline-old.yaml': 'one: 0.9\n',
    'skills/a/evals/history/week-1.yaml': 'evals:\n  - { id: one, passed: true }\n',
  });
  expect(await checkRepository(project)).toEqual({
    exitCode: 0,
    findings: matchAll(/^warning .*baseline-old\.yaml/, /^warning .*baseline\.yaml/, /^warning .*week-1\.yaml/),
  });
  const { json } = await runCli(project.dir, ['run', '--json', '--trials', '1', '--agent-command', 'echo Done']);
  expect(json.skills).toMatchObject([{ name: 'a', status: 'passed' }]);
});

test('a broken file of cases beside a valid one, and a repeated JSON key, are errors', async () => {
  const project = createRepository({
    ...createSkillFiles('a', [CASE]),
    'skills/a/evals/more.yaml': 'evals:\n  - { prompt: Hi, asertions: [It greets] }\n',
    ...createSkillFiles('b'),
    'skills/b/evals/evals.json': '{"evals": [{"prompt": "Hi",\n"assertions": ["x"],\n"\\u0061ssertions": ["y"]}]}',
    ...createSkillFiles('c'),
    'skills/c/evals/evals.jsonl': `${JSON.stringify(CASE)}\n{"prompt": "Hi", "prompt": "Bye", "assertions": ["x"]}\n`,
  });
  expect(await checkRepository(project)).toEqual({
    exitCode: 1,
    findings: matchAll(
      /^error .*more\.yaml:2: .*"assertions"/,
      /^error .*evals\.json:3: The key "assertions" is repeated/,
      /^error .*evals\.jsonl:2: The key "prompt" is repeated/,
    ),
  });
});

test('a second eval directory is read or named, and so is a nested skillgate.yaml', async () => {
  const project = createRepository({
    'plugin/skills/a/SKILL.md': createSkillFiles('a')['skills/a/SKILL.md'],
    'plugin/evals/evals.json': { evals: [CASE] },
    'plugin/evals-edge/long.json': { evals: [{ ...CASE, id: 'long' }] },
    'plugin/evals-routing/billing.toml': 'ask = "Refund me"\n',
    'plugin/evals-results/summary.txt': 'Passed',
    'plugin/skillgate.yaml': 'threshold: 0.9\n',
    'test/fixtures/skillgate.yaml': 'threshold: 0.1\n',
  });
  expect(await listCaseIds(project)).toEqual({ 'plugin/skills/a': ['one', 'long'] });
  expect((await checkRepository(project)).findings).toEqual(
    matchAll(/^warning .*evals-routing\/ holds no evals/, /^warning plugin\/skillgate\.yaml:.*has no effect/),
  );
});

test('the live skill gets the cases, not a stored copy', async () => {
  const text = createSkillFiles('app')['skills/app/SKILL.md'];
  const project = createRepository({
    'skills/app/SKILL.md': text,
    'app-evals/skill-snapshots/v1/SKILL.md': text,
    'app-evals/v2/app/SKILL.md': text,
    'app-evals/evals/evals.json': { skill_name: 'app', evals: [CASE] },
    'qa/archive/app/SKILL.md': text,
    'qa/evals/evals.json': { skill_name: 'app', evals: [{ ...CASE, id: 'two' }] },
  });
  expect(await listCaseIds(project)).toEqual({ 'qa/archive/app': [], 'skills/app': ['one', 'two'] });
});

test('an unquoted glob in skillgate.yaml is a usage error, and its correction passes against that base', async () => {
  const project = createRepository({
    ...createSkillFiles('a', [CASE]),
    'skillgate.yaml': 'trials: 2\nexclude: **/drafts\n',
  });
  const { exitCode, stderr } = await runCli(project.dir, ['check']);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/skillgate\.yaml:2: \*\*\/drafts .*needs quotes/)]);
  project.write({ 'skillgate.yaml': 'trials: 2\nexclude: ["**/drafts"]\n' });
  expect((await runCli(project.dir, ['check', '--base', 'main'])).exitCode).toBe(0);
});

test('a no-break space after a key is named in frontmatter and in settings', async () => {
  const project = createRepository({ 'skills/a/SKILL.md': '---\nname: a\ndescription:\u00a0Use it.\n---\n' });
  expect((await checkRepository(project)).findings).toEqual(matchAll(/SKILL\.md:3: .*no-break space/));
  project.write({ 'skillgate.yaml': 'trials: 2\nthreshold:\u00a00.5\n' });
  expect((await runCli(project.dir, ['check'])).stderr).toMatch(/skillgate\.yaml:2: .*no-break space/);
});

test('a YAML map of 40,000 keys is read, and a repeated key in it is located', async () => {
  const map = `metadata:\n${Array.from({ length: 40_000 }, (_, index) => `  key${index}: x\n`).join('')}`;
  const evals = `evals: [${JSON.stringify(CASE)}]\n${map}`;
  const project = createRepository({
    ...createSkillFiles('a'),
    'skills/a/evals/evals.yaml': evals,
    ...createSkillFiles('b'),
    'skills/b/evals/evals.yaml': `${evals}  key7: y\n`,
  });
  expect((await checkRepository(project)).findings).toEqual(
    matchAll(/^error skills\/b\/evals\/evals\.yaml:40003: .*the key "key7" is repeated/),
  );
});

test('check and init name the rule that ignores evals', async () => {
  const project = createRepository({
    '.gitignore': '# Local\nevals/\n',
    ...createSkillFiles('a', [CASE]),
    ...createSkillFiles('b'),
  });
  expect((await checkRepository(project)).findings).toEqual(
    matchAll(
      /^warning skills\/a\/evals\/evals\.json:.*the rule "evals\/" at \.gitignore:2/,
      /^warning skills\/b\/SKILL\.md:.*the rule "evals\/" at \.gitignore:2/,
    ),
  );
  const { stdout } = await runCli(project.dir, ['init']);
  expect(stdout).toMatch(/skills\/a\/evals\/evals\.json.*"evals\/" at \.gitignore:2/);
  expect(stdout).toMatch(/skills\/b\/evals\/evals\.yaml.*"evals\/" at \.gitignore:2/);
});

test('check names the rule that ignores an input, whether or not the input is on disk', async () => {
  const ids = ['present.log', 'absent.log', 'kept.log', 'project'];
  const project = createRepository({
    'skills/a/.gitignore': '*.log\n!kept.log\nnode_modules\n',
    ...createSkillFiles(
      'a',
      ids.map((id) => ({ ...CASE, id, files: [`evals/files/${id}`] })),
    ),
    'skills/a/evals/files/present.log': 'x',
    'skills/a/evals/files/kept.log': 'x',
    'skills/a/evals/files/project/main.js': 'x',
    'skills/a/evals/files/project/server.log': 'x',
    'skills/a/evals/files/project/node_modules/left/index.js': 'x',
  });
  const { findings } = await checkRepository(project);
  const ignored = findings.flatMap(
    (finding) => /git ignores \S+\/(\S+), .*the rule "\*\.log" at skills\/a\/\.gitignore:1,/.exec(finding)?.[1] ?? [],
  );
  expect(ignored.sort()).toEqual(['absent.log', 'present.log', 'server.log']);
});
