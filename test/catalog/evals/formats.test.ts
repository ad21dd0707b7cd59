import { describe, expect, test } from 'vitest';
import { createCatalog } from '../../support/catalog.ts';
import { DIALECTS, PROMPTS_JSONL, TRIGGER_DIALECTS } from '../../support/dialects.ts';
import { createSkillFiles } from '../../support/repository.ts';

const createGreeterCatalog = (files) => createCatalog({ ...createSkillFiles('greeter'), ...files });
const asWindowsSaves = (content) =>
  `\ufeff${typeof content === 'string' ? content : JSON.stringify(content, null, 2)}`.replaceAll('\n', '\r\n');

describe.each(Object.entries({ ...DIALECTS, ...TRIGGER_DIALECTS, 'prompts.jsonl': PROMPTS_JSONL }))(
  '%s',
  (_, files) => {
    test('is read without a finding, the same from Windows, and is never installed', async () => {
      const { skills, cases, findings } = await createGreeterCatalog(files);
      expect(findings).toEqual([]);
      expect(cases.length).toBeGreaterThan(0);
      expect(skills[0].files.map(({ to }) => to).filter((to) => !to.endsWith('guest.txt'))).toEqual(['SKILL.md']);
      const saved = Object.fromEntries(Object.entries(files).map(([path, content]) => [path, asWindowsSaves(content)]));
      expect((await createGreeterCatalog(saved)).cases).toEqual(cases);
    });
  },
);

describe('prompts.jsonl', () => {
  test('the language picks the test command, and the cases get the granted secrets', async () => {
    expect((await createGreeterCatalog(PROMPTS_JSONL)).cases).toMatchObject([
      {
        kind: 'build',
        turns: ['Write it', 'Extend it'],
        test: { command: 'bun test', cwd: 'tests/js' },
        secrets: 'granted',
      },
      { id: 'greeter-python', test: { command: 'uv run pytest', cwd: 'tests/py' }, source: { line: 2 } },
    ]);
  });

  test('an id belongs to the skill with the longest name that it starts with', async () => {
    const { skills } = await createGreeterCatalog({ ...PROMPTS_JSONL, ...createSkillFiles('greeter-python') });
    expect(skills.map(({ cases }) => cases.map(({ id }) => id))).toEqual([['greeter'], ['greeter-python']]);
  });

  test.each([
    ['{"id": "other", "input": [', [0, 1]],
    ['<<<<<<< HEAD', [1, 0]],
  ])('the broken line %s is an error for those it may concern', async (line, errors) => {
    const [[file, text]] = Object.entries(PROMPTS_JSONL);
    const { skills, findings } = await createGreeterCatalog({
      ...createSkillFiles('other'),
      [file]: `${text}\n${line}\n`,
    });
    expect(skills.map(({ problems }) => problems.length)).toEqual(errors);
    expect(findings[0]).toMatch(/^error data\/prompts\/prompts.jsonl:4: /);
  });
});

describe('claude plugin eval', () => {
  const withGraders = (...graders) => ({ 'evals/x/case.yaml': { execution: { prompt: 'Hi' }, graders } });

  test('a Skill grader names the skill, and holds under any plugin prefix', async () => {
    const { skills } = await createGreeterCatalog({
      ...createSkillFiles('other'),
      ...withGraders(
        { type: 'tool_used', tool: 'Skill', input_match: 'kit:other', max: 0 },
        { type: 'tool_used', tool: 'Skill', input_match: '"skill"\\s*:\\s*"(?:[\\w-]+:)?greeter"' },
      ),
    });
    expect(skills[0].cases).toMatchObject([
      { load: 'auto', assertions: [{ type: 'tool_used', max: 0 }, { type: 'skill_loaded' }] },
    ]);
  });

  test('the other graders become typed assertions', async () => {
    const { cases } = await createGreeterCatalog(
      withGraders(
        { type: 'tool_order', before: 'Read', after: { tool: 'Bash', input_match: 'npm' } },
        { type: 'file_exists', path: '*.log', exists: false },
        { type: 'regex', pattern: 'oops', match: 'not_contains' },
      ),
    );
    expect(cases[0].assertions).toMatchObject([
      { type: 'tool_order', before: { value: 'Read' }, after: { value: 'Bash', input: 'npm' } },
      { type: 'file_not_exists', path: '*.log' },
      { type: 'output_not_matches', value: 'oops' },
    ]);
  });

  test('a folder with both files is one case', async () => {
    const { cases } = await createGreeterCatalog({
      ...DIALECTS['claude plugin eval, with a prompt.md'],
      'evals/ada/case.yaml': 'schema_version: "1.1"\nname: both\n',
    });
    expect(cases).toMatchObject([{ id: 'both', turns: ['Greet Ada'], assertions: [{ text: 'Greets Ada' }] }]);
  });
});

test('promptfoo: the prompt is the request without the pasted skill, also from an included file', async () => {
  expect((await createGreeterCatalog(DIALECTS.promptfoo)).cases[0].turns).toEqual(['Greet Ada']);
  const { cases } = await createGreeterCatalog({
    'evals/promptfooconfig.yaml': { prompts: ['Greet {{who}}'], providers: ['x'], tests: ['file://more.yaml'] },
    'evals/more.yaml': [{ vars: { who: 'Ada' }, assert: [{ type: 'contains-any', value: ['{{who}}', 'you'] }] }],
  });
  expect(cases).toMatchObject([{ turns: ['Greet Ada'], assertions: [{ type: 'output_matches', value: 'Ada|you' }] }]);
});

test('dotnet: the files beside the eval file are copied, and it is not', async () => {
  const { cases } = await createGreeterCatalog(DIALECTS['dotnet scenarios']);
  expect(cases[0].files).toEqual([{ from: 'tests/demo/greeter/guest.txt', to: 'guest.txt' }]);
});

test.each([
  [
    'a prompt from a script',
    { prompts: ['file://build.js'], tests: [{ vars: { prompt: 'Hi' }, assert: [{ type: 'contains', value: 'x' }] }] },
    /built by a script/,
  ],
  [
    'JavaScript',
    { tests: [{ vars: { prompt: 'Hi' }, assert: [{ type: 'javascript', value: 'true' }] }] },
    /"javascript" grader/,
  ],
  [
    'Python expressions',
    { skill: 'greeter', tasks: [{ prompt: 'Hi', graders: [{ type: 'code', config: { assertions: ['True'] } }] }] },
    /"code" grader/,
  ],
  [
    'a scoring script',
    { tasks: [{ name: 'x', instruction: 'Hi', graders: [{ type: 'deterministic', run: 'ls' }] }] },
    /reports a score/,
  ],
  [
    'a cloned repository',
    { stimuli: [{ name: 'x', prompt: 'Hi', rubric: ['Good'], environment: { git: { type: 'clone' } } }] },
    /sets "git"/,
  ],
  [
    'a second skill',
    { stimuli: [{ name: 'x', prompt: 'Hi', graders: [{ type: 'skill-invocation', config: { required: ['b'] } }] }] },
    /needs the skill "b"/,
  ],
])('a case that needs %s is listed, and left out with the reason', async (_, suite, reason) => {
  expect((await createGreeterCatalog({ 'skills/greeter/eval.yaml': suite })).cases).toMatchObject([
    { skipped: expect.stringMatching(reason) },
  ]);
});
