import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RULES } from '../../src/core/rules.ts';
import { CASE } from '../support/catalog.ts';
import { runCli } from '../support/cli.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

const createFrontmatter = (name, rest = 'description: Does it.') => `---\nname: ${name}\n${rest}\n---\n`;

/** Checks one skill for each row, in one run. A row is its files, and then the level, line and words of its finding. */
async function expectFindings(rows, exitCode) {
  const files = Object.entries(rows).flatMap(([name, [own]]) =>
    Object.entries({ 'SKILL.md': createFrontmatter(name), ...own }).map(([path, content]) => [
      `skills/${name}/${path}`,
      content,
    ]),
  );
  const result = await runCli(createRepository(Object.fromEntries(files)).dir, ['check', '--json']);
  for (const [name, [, level, line, words]] of Object.entries(rows)) {
    const actualFindings = result.json.problems.filter(({ file }) => file.startsWith(`skills/${name}/`));
    expect(
      actualFindings.map((finding) => [finding.level, finding.line, finding.message]),
      name,
    ).toEqual(level ? [[level, line, expect.stringMatching(words)]] : []);
  }
  expect(result.exitCode).toBe(exitCode);
}

const cases = (...evals) => ({ 'evals/evals.json': { evals } });
const createEvalsWithAssertions = (...assertions) =>
  cases({ ...CASE, assertions, files: [{ path: 'a.txt', content: 'old' }] });

test('frontmatter that Claude Code accepts is accepted', () =>
  expectFindings(
    {
      colon: [{ 'SKILL.md': createFrontmatter('colon', 'description: Use when: asked') }],
      hint: [{ 'SKILL.md': createFrontmatter('hint', 'description: >\n  Does it.\nargument-hint: [a] [b]') }],
      twice: [{ 'SKILL.md': createFrontmatter('twice', 'description: One\ndescription: Two') }],
      tab: [{ 'SKILL.md': createFrontmatter('tab', 'description: Does it.\nmetadata:\n\ta: b') }],
      windows: [
        {
          'SKILL.md': `\ufeff${createFrontmatter('windows', 'description: Use when: asked')}`.replaceAll('\n', '\r\n'),
        },
      ],
      翻译: [{}],
    },
    0,
  ));

test('a skill that the agent cannot load, or whose evals cannot be read, is an error', () =>
  expectFindings(
    {
      quote: [
        { 'SKILL.md': createFrontmatter('quote', 'description: "Open') },
        'error',
        3,
        /cannot read the frontmatter/,
      ],
      unclosed: [{ 'SKILL.md': '---\nname: unclosed\n' }, 'error', 1, /closing/],
      empty: [{ 'SKILL.md': '' }, 'error', 1, /empty/],
      wide: [{ 'SKILL.md': Buffer.from(`\ufeff${createFrontmatter('wide')}`, 'utf16le') }, 'error', 1, /UTF-8/],
      huge: [{ 'SKILL.md': createFrontmatter('huge') + 'x'.repeat(1.1e6) }, 'error', undefined, /limit of 1 MB/],
      slip: [cases({ prompt: 'Do it', asertions: [] }), 'error', 5, /"assertions"/],
      fine: [cases(CASE)],
    },
    1,
  ));

test('everything else is a warning, at its line', () =>
  expectFindings(
    {
      bare: [{ 'SKILL.md': '# Title' }, 'warning', 1, /frontmatter/],
      capital: [{ 'SKILL.md': createFrontmatter('Capital') }, 'warning', 2, /specification/],
      renamed: [{ 'SKILL.md': createFrontmatter('other') }, 'warning', 2, /differs from the directory/],
      silent: [{ 'SKILL.md': createFrontmatter('silent', 'license: MIT') }, 'warning', 1, /no description/],
      long: [
        { 'SKILL.md': createFrontmatter('long', `description: ${'x'.repeat(1025)}`) },
        'warning',
        3,
        /1025 characters/,
      ],
      link: [
        { 'SKILL.md': `${createFrontmatter('link')}\nSee [it](docs/gone.md#top).` },
        'warning',
        6,
        /docs\/gone.md/,
      ],
      links: [
        {
          'SKILL.md': `${createFrontmatter('links')}[a](a%20b.md) [b](url) [c](https://x.invalid/a.md) \`[d](d.md)\`\n~~~\n[e](e.md)\n~~~`,
          'a b.md': '',
        },
      ],
      python: [{ 'assets/a.py': '' }, 'warning', undefined, /pyproject.toml/],
      project: [{ 'assets/a.py': '', 'assets/pyproject.toml': '' }],
      input: [cases({ ...CASE, files: ['gone.txt'] }), 'warning', 10, /gone.txt does not exist/],
      ungraded: [cases({ prompt: 'Do it' }), 'warning', 3, /nothing to grade/],
      idle: [
        createEvalsWithAssertions(
          { type: 'output_not_contains', value: 'x' },
          { type: 'file_contains', path: 'a.txt', value: 'old' },
        ),
        'warning',
        3,
        /proves nothing/,
      ],
      busy: [
        createEvalsWithAssertions(
          { type: 'output_not_contains', value: 'x' },
          { type: 'file_contains', path: 'a.txt', value: 'new' },
        ),
      ],
    },
    0,
  ));

test('findings are printed as editors link them, as plain text, and only for the named skills', async () => {
  const { dir } = createRepository({
    ...createSkillFiles('a', [{ id: '\u001b[31m\n::error::x', prompt: 'Do it' }]),
    'skills/b/SKILL.md': '',
  });
  const { stdout, exitCode } = await runCli(dir, ['check', 'a']);
  expect(stdout.split('\n')).toEqual([
    'A case is skipped (skipped-case, 1 warning)',
    expect.stringMatching(/^skills\/a\/evals\/evals.json:4: warning: Case " ::error::x"/),
    '',
    'Checked 1 skill: 0 errors, 1 warning.',
  ]);
  expect(exitCode).toBe(0);
});

test('findings are grouped by rule with errors first, and ignore-rules omits only warnings', async () => {
  const ungradedCases = Array.from({ length: 14 }, () => ({ prompt: 'Do it' }));
  const { dir } = createRepository({
    ...createSkillFiles('a', [...ungradedCases, CASE, CASE]),
    ...createSkillFiles('z', [{ ...CASE, workspace: 'repo' }]),
    'skillgate.yaml': 'ignore-rules: [unused-settings]\nper-skill: { gone: {} }\n',
  });
  const runCheck = (...flags) => runCli(dir, ['check', ...flags]);
  const [shortened, complete, ignored, misspelled, error] = await Promise.all([
    runCheck(),
    runCheck('--all'),
    runCheck('--json', '--ignore-rules', 'skipped-case,duplicate-case-id'),
    runCheck('--ignore-rules', 'skiped-case'),
    runCheck('--ignore-rules', 'invalid-evals'),
  ]);
  expect(shortened.stdout.split('\n').filter((line) => line && !line.startsWith('skills/'))).toEqual([
    'An eval file or a case cannot be read (invalid-evals, 1 error)',
    'Two cases have the same id (duplicate-case-id, 1 warning)',
    'A case is skipped (skipped-case, 14 warnings)',
    '… and 4 more. --all lists them, and --ignore-rules skipped-case hides them.',
    'Checked 2 skills: 1 error, 15 warnings.',
  ]);
  expect(complete.stdout.match(/nothing to grade/g)).toHaveLength(14);
  expect(ignored.json.problems.map(({ rule }) => rule)).toEqual(['invalid-evals', 'unused-settings']);
  expect([shortened, ignored, misspelled, error].map(({ exitCode }) => exitCode)).toEqual([1, 1, 2, 2]);
  expect(misspelled.stderr).toContain('Did you mean "skipped-case"?');
  expect(error.stderr).toContain('only warnings can be ignored');
});

test('the manual lists every rule', () => {
  const documentedIds = [...readFileSync('docs/checks.md', 'utf8').matchAll(/^\| `([\w-]+)`/gm)].map(([, id]) => id);
  expect(documentedIds.sort()).toEqual(Object.keys(RULES).sort());
});

test("this repository's own skills have no finding", async () => {
  expect((await runCli('.', ['check', '--json'])).json.problems).toEqual([]);
});

test('a prompt that adds to a file of the repository gets a warning, unless the trial starts in a checkout', async () => {
  const createCase = (id, prompt, keys = {}) => ({ id, prompt, assertions: ['Works'], ...keys });
  const { dir } = createRepository({
    'src/math.js': '',
    ...createSkillFiles('demo', [
      createCase('edit', 'Add a subtract function to `src/math.js`.'),
      createCase('checkout', 'Add a subtract function to src/math.js.', { workspace: 'repository' }),
      createCase('new-file', 'Add a parser in src/parser.js.'),
      createCase('overwrite', 'Write a library, and save it to src/math.js.'),
    ]),
  });
  const { stdout } = await runCli(dir, ['check']);
  expect(stdout).toMatch(/"edit".*src\/math\.js.*workspace: repository/);
  expect(stdout).toContain('0 errors, 1 warning.');
});
