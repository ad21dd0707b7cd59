import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CASE, createCatalog, loadTestCatalog } from '../support/catalog.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../support/repository.ts';

const at = (...directories) =>
  Object.fromEntries(
    directories.map((directory) => [
      `${directory}/SKILL.md`,
      `---\nname: ${directory.replace(/.*\//, '').replace('.', 'root')}\ndescription: x\n---\n`,
    ]),
  );
const paths = ({ skills }) => skills.map(({ path }) => path);
const owners = ({ skills }) => skills.filter(({ cases }) => cases.length > 0).map(({ path }) => path);
const EVALS = { evals: [CASE] };

function withLinks(files, links) {
  const dir = createTemporaryDirectory();
  writeFiles(dir, files);
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(dir, link)), { recursive: true });
    symlinkSync(target, join(dir, link));
  }
  return loadTestCatalog(dir);
}

describe('finding skills', () => {
  test('skills are found wherever teams keep them', async () => {
    const directories = [
      '.',
      '.agents/skills/a',
      '.claude/skills/a',
      'b',
      'b/child',
      'g-workspace/skills/d',
      'plugins/p/skills/evals',
      'skills/test/e',
    ];
    expect(paths(await createCatalog(at(...directories, 'examples/c')))).toEqual(directories);
    expect(paths(await createCatalog(at('examples/c')))).toEqual(['examples/c']);
  });

  test('fixtures, templates, snapshots and installed packages are not skills, nor are their evals read', async () => {
    const directories = [
      'template',
      'templates/x',
      'test/fixtures/x',
      'pkg/testdata/x',
      'skills/a/evals/mock/x',
      'skills/a/assets/x',
      'a-workspace/old',
      'node_modules/x',
    ];
    const broken = Object.fromEntries(directories.map((directory) => [`${directory}/evals/evals.json`, '{']));
    const catalog = await createCatalog({ ...at(...directories), ...broken, ...createSkillFiles('a', [CASE]) });
    expect([paths(catalog), catalog.findings]).toEqual([['skills/a'], []]);
  });

  test('the settings add a skill by its path, and exclude others with their findings', async () => {
    const files = { ...at('templates/x'), 'old/y/SKILL.md': '', 'old/y/evals/evals.json': '{' };
    const catalog = await createCatalog(files, { exclude: 'old/*/', 'per-skill': { 'templates/x': {} } });
    expect([paths(catalog), catalog.findings]).toEqual([['templates/x'], []]);
  });

  test('what git ignores is neither a skill nor installed', async () => {
    const { dir } = createRepository({
      ...createSkillFiles('a'),
      ...at('vendor/b'),
      '.gitignore': 'vendor\n.env\n',
      'skills/a/.env': 'KEY=1',
    });
    expect((await loadTestCatalog(dir)).skills).toMatchObject([{ path: 'skills/a', files: [{ to: 'SKILL.md' }] }]);
  });

  test('a symlinked copy counts once, and a loop ends', async () => {
    const links = {
      '.claude/skills': '../skills',
      '.gemini/a/SKILL.md': '../../skills/a/SKILL.md',
      'skills/a/loop': '..',
      'x/SKILL.md': '../gone/SKILL.md',
    };
    const catalog = await withLinks(createSkillFiles('a'), links);
    expect(catalog.skills).toMatchObject([{ path: 'skills/a', files: [{ to: 'SKILL.md' }] }]);
    expect(catalog.findings).toEqual([expect.stringMatching(/^warning x\/SKILL.md.*leads to no file/)]);
  });
});

describe('whose evals', () => {
  test.each([
    ['skills/a/evals.json', { skill_name: 'b' }],
    ['skills/a/tests/cases.yaml', {}],
    ['evals/quality.json', { skill: 'a' }],
    ['evals/quality.json', { skill_path: 'skills/a/SKILL.md' }],
    ['evals/cases/a.json', {}],
    ['misc/evals/a/evals.json', {}],
    ['tests/a.eval.yaml', {}],
    ['skills/a-workspace/evals.json', {}],
  ])('%s with %j is read for the right skill', async (file, more) => {
    const catalog = await createCatalog({
      ...createSkillFiles('a'),
      ...createSkillFiles('b'),
      [file]: { ...EVALS, ...more },
    });
    expect([owners(catalog), catalog.findings]).toEqual([['skills/a'], []]);
  });

  test("a plugin's evals are its only skill's, and of two namesakes the nearer one's", async () => {
    const skills = at('p/skills/a', 'q/skills/a');
    expect(owners(await createCatalog({ ...skills, 'q/evals.json': EVALS }))).toEqual(['q/skills/a']);
    expect(owners(await createCatalog({ ...skills, 'tests/p/a/evals.json': EVALS }))).toEqual(['p/skills/a']);
  });

  test.each([
    ['evals/evals.json', at('skills/a', 'skills/b'), {}],
    ['evals/evals.json', at('skills/a'), { skill_name: 'renamed' }],
    ['apps/chat/evals/evals.json', at('skills/a'), {}],
  ])('%s is never guessed at, and the setting that the warning names resolves it', async (file, skills, more) => {
    const files = { ...skills, [file]: { ...EVALS, ...more } };
    expect(await createCatalog(files)).toMatchObject({
      cases: [],
      findings: [expect.stringMatching(/no clear skill.*per-skill.<skill>.evals/)],
    });
    const settled = await createCatalog(files, { 'per-skill': { a: { evals: file } } });
    expect([owners(settled), settled.findings]).toEqual([['skills/a'], []]);
  });

  test('a broken file outside any skill is still the error of the skill that it names', async () => {
    for (const text of ['{"skill_name": "b", "evals": [', '{"skill_name": "b", "evals": [{"promt": "x"}]}']) {
      const { skills } = await createCatalog({
        ...createSkillFiles('a'),
        ...createSkillFiles('b'),
        'evals/quality.json': text,
      });
      expect(skills.map(({ problems }) => problems.map(({ level }) => level))).toEqual([[], ['error']]);
    }
  });

  test('evals behind a link are read once, and not installed', async () => {
    const catalog = await withLinks(
      { ...createSkillFiles('a'), ...createSkillFiles('b'), 'qa/evals/evals.json': EVALS },
      { 'skills/a/evals': '../../qa/evals' },
    );
    expect(catalog).toMatchObject({ cases: [{ id: 'one' }], findings: [] });
    expect(catalog.skills[0].files).toMatchObject([{ to: 'SKILL.md' }]);
  });

  test.each([
    [{ 'skills/a/evals/suite.yaml': 'steps:\n  - prompt: Hi\n' }, {}, /suite.yaml:1: It looks like evals.*"exclude"/],
    [{ 'skills/a/evals/prompts.csv': 'a,b' }, {}, /skills\/a\/evals\/ holds no evals.*"exclude"/],
    [{ 'skills/b/skill.md': 'Hi' }, {}, /only by the name SKILL.md/],
    [{}, { 'per-skill': { b: {} } }, /"b", which is no skill/],
    [{}, { 'per-skill': { a: { evals: 'qa/*.json' } } }, /matches no eval file/],
  ])('%j %j is not passed over in silence', async (files, settings, finding) => {
    expect((await createCatalog({ ...createSkillFiles('a'), ...files }, settings)).findings).toEqual([
      expect.stringMatching(finding),
    ]);
  });
});

describe('what is installed', () => {
  const installed = ({ skills }) => skills[0].files.map(({ to }) => to).sort();

  test('nothing that gives the grading away, even if it is excluded or linked to', async () => {
    const files = {
      ...createSkillFiles(
        'a',
        [{ ...CASE, test: 'ls', test_files: ['hidden', 'assets/a.test.js'] }],
        'See [this](../../evals/a.json).',
      ),
      'evals/a.json': EVALS,
      'skills/a/evals/answers.md': '',
      'skills/a/hidden/a.test.js': '',
      'skills/a/assets/a.test.js': '',
      'skills/a/old.eval.yaml': EVALS,
      'skills/a/runs/grading.json': {},
      'skills/a/child/SKILL.md': 'Hi',
      'skills/a/child/evals/evals.json': EVALS,
      'skills/a/scripts/eval/run.py': '',
    };
    const expected = ['SKILL.md', 'assets/a.test.js', 'child/SKILL.md', 'scripts/eval/run.py'];
    expect(installed(await createCatalog(files, { exclude: '**/old.*' }))).toEqual(expected);
    expect(
      installed(await withLinks(files, { 'skills/a/notes.md': 'evals/answers.md', 'skills/a/more': 'evals' })),
    ).toEqual(expected);
  });

  test('files that it links to, so that the links work, but no other skill', async () => {
    const body = 'Read [style](../shared/style.md), `../shared/terms.md` and [b](../b/SKILL.md).';
    const files = {
      ...createSkillFiles('a', undefined, body),
      ...createSkillFiles('b'),
      'skills/shared/style.md': '[more](more.md)',
      'skills/shared/more.md': '',
      'skills/shared/terms.md': '',
      'lib/x.py': '',
    };
    expect(installed(await withLinks(files, { 'skills/a/lib': '../../lib' }))).toEqual([
      '../shared/more.md',
      '../shared/style.md',
      '../shared/terms.md',
      'SKILL.md',
      'lib/x.py',
    ]);
  });

  test("a skill at the root comes without the repository's own set-up", async () => {
    const files = {
      ...at('.'),
      'evals/evals.json': EVALS,
      '.github/workflows/a.yml': '',
      'skillgate.yaml': '',
      'guide.md': '',
    };
    expect(installed(await createCatalog(files))).toEqual(['SKILL.md', 'guide.md']);
  });
});
