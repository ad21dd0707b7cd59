import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createPullRequestEvent, runAction } from '../../support/action.ts';
import { runCli } from '../../support/cli.ts';
import { startTestGitHub } from '../../support/github.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';

const BODY = `# Invoices

## Currency

Quote every amount in euros.

\`\`\`sh
# This comment is no heading.
\`\`\`

## History <script>alert(1)</script>

Invoices were once written on clay.

## Terms

Read references/terms.md for the payment terms.
`;

const CASES = [
  { id: 'currency', prompt: 'Which currency?', assertions: [{ type: 'output_contains', value: 'euros' }] },
  { id: 'terms', prompt: 'Which terms?', assertions: [{ type: 'output_contains', value: 'thirty days' }] },
  { id: 'greeting', prompt: 'Greet me.', assertions: [{ type: 'output_contains', value: 'Hello' }] },
  { id: 'loads', prompt: 'Write an invoice.', should_trigger: true },
];

const createFiles = (body = BODY, cases = CASES) => ({
  ...createSkillFiles('invoices', cases, body),
  'skills/invoices/references/terms.md': 'Payment is due in thirty days.\n',
  'skills/invoices/unreferenced.md': 'Nothing refers to this file.\n',
});

/** An agent that knows only what the skill's text and the files that it reads say. */
function answerFromSkill({ text }) {
  const directory = /Base directory for this skill: (\S+)/.exec(text)?.[1];
  const hasRead = /Payment is due|was empty|contents are empty|shorter than/.test(text);
  if (text.includes('Which terms?') && text.includes('references/terms.md for') && !hasRead) {
    return { tool: 'Read', input: { file_path: `${directory}/references/terms.md` } };
  }
  return { text: ['Hello.', ...(text.match(/in euros|thirty days/g) ?? [])].join(' ') };
}

const getStatuses = ({ skills }) =>
  skills[0].sections.map(({ file, line, status, cases }) => [file, line, status, cases]);

test('finds a planted idle section through Claude Code, and a second run is free', async () => {
  const model = await startModel({ agent: answerFromSkill });
  const repo = createRepository(createFiles());
  const args = ['coverage', '--json', '--cache-dir', createTemporaryDirectory()];

  const dryRun = await runCli(repo.dir, [...args, '--dry-run'], model.env);
  expect(dryRun.json.skills).toMatchObject([{ name: 'invoices', sectionCount: 4, cases: { length: 3 } }]);
  expect([model.requests.length, existsSync(join(repo.dir, '.skillgate'))]).toEqual([0, false]);

  const first = await runCli(repo.dir, args, model.env);
  expect(first.exitCode, first.all).toBe(0);
  expect(getStatuses(first.json), first.stderr).toEqual([
    ['skills/invoices/SKILL.md', 8, 'covered', ['currency']],
    ['skills/invoices/SKILL.md', 16, 'uncovered', []],
    ['skills/invoices/SKILL.md', 20, 'covered', ['terms']],
    ['skills/invoices/references/terms.md', 1, 'covered', ['terms']],
  ]);
  expect(first.stderr).toMatch(/as well without the skill, so they guard nothing: `greeting`/);
  expect(first.stderr).toMatch(/an eval for it is missing, or its text does nothing.*scripted model/s);
  const html = readFileSync(join(repo.dir, '.skillgate/coverage.html'), 'utf8');
  expect(html).toMatch(/class="block uncovered".*History &lt;script&gt;.*written on clay/);
  expect(html).not.toContain('<script');

  const requestCount = model.requests.length;
  const second = await runCli(repo.dir, args, model.env);
  expect(getStatuses(second.json)).toEqual(getStatuses(first.json));
  expect([model.requests.length, second.json.spent.calls]).toEqual([requestCount, 0]);
  expect(repo.git('status', '--porcelain')).toBe('');
});

test('a fault or an exhausted budget leaves sections inconclusive, and a file of the user stays', async () => {
  const repo = createRepository(createFiles());
  const keyless = await runCli(repo.dir, ['coverage', '--json']);
  expect([keyless.exitCode, keyless.json.fault.cause]).toEqual([3, expect.stringContaining('ANTHROPIC_API_KEY')]);
  expect(new Set(keyless.json.skills[0].sections.map(({ status }) => status))).toEqual(new Set(['inconclusive']));

  const model = await startModel({ agent: answerFromSkill });
  const refused = await runCli(repo.dir, ['coverage', '--json', '--max-cost', '0.01'], model.env);
  expect([refused.json.fault.kind, model.requests.length]).toEqual(['budget', 0]);

  repo.write({ 'reports/coverage.html': 'My own report' });
  const conflict = await runCli(repo.dir, ['coverage', '--out', 'reports'], model.env);
  expect([conflict.exitCode, conflict.stderr]).toEqual([3, expect.stringContaining('was not written by skillgate')]);
  expect(readFileSync(join(repo.dir, 'reports/coverage.html'), 'utf8')).toBe('My own report');
});

test('the Action annotates the changed lines that no eval guards, and leaves the pull request alone', async () => {
  const model = await startModel({ agent: answerFromSkill });
  const cases = CASES.slice(0, 1);
  const repo = createRepository(createFiles(BODY, cases));
  const editedBody = BODY.replace('Quote every', 'State every').replace('on clay', 'on papyrus');
  const event = createPullRequestEvent(repo, createFiles(editedBody, cases));
  const github = await startTestGitHub();
  const result = await runAction(repo, event, { inputs: { mode: 'coverage' }, model, github });

  expect(result.exitCode, result.log).toBe(0);
  expect(result.annotations).toMatchObject([
    { command: 'warning', file: 'skills/invoices/SKILL.md', line: '18', endLine: '18' },
  ]);
  expect(result.summary).toContain('invoices, 2 sections: 1 covered, 1 uncovered');
  expect(github.requests).toEqual([]);
});
