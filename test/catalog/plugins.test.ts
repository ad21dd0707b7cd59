import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findSkills } from '../../src/catalog/changes/select.ts';
import { resolveSettings } from '../../src/settings/load.ts';
import { CASE, createCatalog, loadTestCatalog } from '../support/catalog.ts';
import { runCli } from '../support/cli.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

const ROOT = `\${CLAUDE_PLUGIN_ROOT}`;
const moveFiles = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${directory}/${path}`, content]));

const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit', version: '1.0.0' },
  ...createSkillFiles('main', [CASE], `Run ${ROOT}/scripts/a.sh, then load \`helper\`.\n\n## Related\n\n- \`other\``),
  ...createSkillFiles('helper', [CASE]),
  ...createSkillFiles('other', [CASE]),
  'scripts/a.sh': '. "$(dirname "$0")/../lib/b.sh"',
  'lib/b.sh': 'echo',
  'agents/reviewer.md': 'Review.',
  'src/app.js': '',
  'README.md': '',
};
const ALL = ['helper', 'main', 'other'];

test.each(['.', 'plugins/kit'])(
  'a change selects the skills that can use it, with the plugin in %s',
  async (directory) => {
    const { dir, git, write } = createRepository(moveFiles(directory, PLUGIN_FILES));
    const changes = [
      [{ 'scripts/a.sh': 'edited' }, ALL],
      [{ 'lib/b.sh': 'edited' }, ALL],
      [{ scripts: null }, ALL],
      [{ 'agents/reviewer.md': null }, ALL],
      [{ '.mcp.json': {} }, ALL],
      [{ '.claude-plugin/plugin.json': { name: 'renamed' } }, ALL],
      [{ '.claude-plugin/plugin.json': '{' }, ALL],
      [{ '.claude-plugin/plugin.json': { name: 'kit', version: '1.0.1' } }, []],
      [{ 'README.md': 'edited', '.github/workflows/ci.yml': '' }, []],
      [{ 'src/app.js': 'edited' }, directory === '.' ? [] : ALL],
      [{ 'skills/helper/notes.md': '' }, ['helper', 'main']],
      [{ 'skills/helper/evals/evals.json': { evals: [{ ...CASE, id: 'two' }] } }, ['helper']],
      [{ 'skills/helper': null }, ['main']],
      [{ 'skills/other/notes.md': '' }, ['other']],
    ];
    for (const [files, expectedNames] of changes) {
      write(moveFiles(directory, files));
      const { skills } = await findSkills({ root: dir, settings: resolveSettings({}, {}), names: [], base: 'main' });
      expect
        .soft(
          skills.map(({ name }) => name),
          JSON.stringify(files),
        )
        .toEqual(expectedNames);
      git('add', '--all');
      git('reset', '--hard');
    }
  },
);

test('a plugin is found by its manifest, its marketplace entry, a link, or the use of its root variable', async () => {
  const { dir } = createRepository({
    '.claude-plugin/marketplace.json': {
      plugins: [
        { name: 'listed', source: './', strict: false, skills: ['./skills/a'] },
        { name: 'remote', source: { source: 'github', repo: 'a/b' } },
        { name: 'outside', source: '../..' },
      ],
    },
    ...createSkillFiles('a'),
    ...createSkillFiles('b'),
    ...createSkillFiles('c'),
    'linking/.claude-plugin/plugin.json': { name: 'linking' },
    'linking/skills/.keep': '',
    ...moveFiles('implicit', createSkillFiles('d', undefined, `Run ${ROOT}/a.sh.`)),
    ...moveFiles('codex', { ...createSkillFiles('e'), '.codex-plugin/plugin.json': { name: 'foreign' } }),
    'single/.claude-plugin/plugin.json': '\uFEFF{\r\n"name": "single"}',
    'single/SKILL.md': '---\nname: single\ndescription: A skill.\n---\n',
  });
  symlinkSync('../../skills/b', join(dir, 'linking/skills/b'));
  const { skills } = await loadTestCatalog(dir);
  expect(
    Object.fromEntries(skills.map((skill) => [skill.name, skill.getRepository().findPlugin(skill)?.name])),
  ).toEqual({
    a: 'listed',
    b: 'linking',
    c: undefined,
    d: 'implicit',
    e: 'foreign',
    single: 'single',
  });
});

test('a manifest that is not JSON is an error of its skills', async () => {
  const { findings } = await createCatalog({ '.claude-plugin/plugin.json': '{', ...createSkillFiles('a') });
  expect(findings).toEqual([expect.stringMatching(/^error .claude-plugin\/plugin.json.*not a JSON object/)]);
});

test('check and the start of a run name a missing program and an unknown sibling, and check names a truncated description', async () => {
  const longSkills = Array.from({ length: 70 }, (_, index) => [
    `big/skills/s${index}/SKILL.md`,
    `---\nname: s${index}\ndescription: ${'word '.repeat(index === 0 ? 20 : 114)}\n---\n`,
  ]);
  const { dir } = createRepository({
    'big/.claude-plugin/plugin.json': { name: 'big' },
    ...Object.fromEntries(longSkills),
    ...createSkillFiles('helper'),
    ...createSkillFiles('a', [
      { id: 'build', prompt: 'Build it', test: 'no-runner --all', command_mocks: [{ command: 'mocked', stdout: '' }] },
    ]),
    'skills/a/SKILL.md': `---\nname: a\ndescription: A.\nallowed-tools: Bash(git *), Bash(no-cli:*), Bash(mocked *)\n---\nLoad the \`helpr\` skill, and use the \`helper\` skill. Use the right skill.\n`,
  });
  const { json } = await runCli(dir, ['check', '--json']);
  const messages = Object.groupBy(json.problems, ({ rule }) => rule);
  expect(messages['missing-program'].map(({ message }) => /program (\S+),/.exec(message)[1]).sort()).toEqual([
    'no-cli',
    'no-runner',
  ]);
  expect(messages['unknown-sibling']).toMatchObject([
    { line: 6, message: expect.stringContaining('Did you mean "helper"') },
  ]);
  expect(messages['truncated-description']).toHaveLength(69);

  const { stderr } = await runCli(dir, ['run', 'a', '--agent-command', 'true']);
  expect(stderr).toMatch(/"helpr".*no-runner/s);
});

test('a plugin file that is not valid JSON is named', async () => {
  const invalidFiles = ['kit/.mcp.json', 'kit/hooks/hooks.json', '.claude-plugin/marketplace.json'];
  const { findings } = await createCatalog({
    'kit/.claude-plugin/plugin.json': { name: 'kit' },
    'kit/skills/a/SKILL.md': '---\nname: a\ndescription: Does a.\n---\nDo a.',
    ...Object.fromEntries(invalidFiles.map((file) => [file, '{ "a": 1, }'])),
  });
  expect(findings.toSorted()).toEqual(
    invalidFiles.toSorted().map((file) => expect.stringMatching(`^warning ${file}:.*not a JSON object`)),
  );
});
