import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createRecitingRepository } from '../../action/skills.ts';
import { runCli } from '../../support/cli.ts';
import { createBrokenSkill, createOutputAssertions, createWorkingSkill } from '../../support/github-gated.ts';
import { createScriptedVerdict, startModel } from '../../support/model.ts';
import { createSkillFiles } from '../../support/repository.ts';

const readText = (repo, path) => readFileSync(join(repo.dir, path), 'utf8');

/** A model that drafts `tasks`, and as the judge finds that an assertion holds if `holds` returns true. */
function startDraftingModel(tasks, holds) {
  const draft = { tasks, should_trigger: [], should_not_trigger: [] };
  return startModel({
    judge: (request) =>
      request.text.includes('Draft evals')
        ? { text: JSON.stringify(draft) }
        : createScriptedVerdict(request, { holds }),
  });
}

test('the evals that init drafts block nothing until they are promoted, even if they cannot run', async () => {
  const tasks = [{ id: 'greets', prompt: 'Greet me.', assertions: ['Ends with Arr'] }];
  const model = await startDraftingModel(tasks, () => false);
  const repo = createRecitingRepository(createSkillFiles('pirate'), { trials: 1 });
  const init = await runCli(repo.dir, ['init', '--fail-on', 'threshold,weakened-evals'], model.env);
  expect(init.stdout).toMatch(
    /It is now "threshold, weakened-evals".*regression .*none .*edit "fail-on:".*draft: true/s,
  );
  const workflow = parse(readText(repo, '.github/workflows/skills.yml'));
  expect(workflow.jobs.skillgate.with).toEqual({ 'fail-on': 'threshold, weakened-evals' });

  const args = ['run', '--base', 'main', '--fail-on', 'threshold,regression,weakened-evals'];
  const failing = await runCli(repo.dir, args, model.env);
  expect(failing.exitCode, failing.all).toBe(0);
  expect(failing.stdout).toMatch(/fails, but does not block the merge, because all of its cases are\s+drafts/);
  // This skill needs no judge, so the missing key affects only the drafts.
  repo.write(createWorkingSkill('gated'));
  const keyless = await runCli(repo.dir, [...args, '--json']);
  expect([keyless.exitCode, keyless.json.status, keyless.json.fault.kind]).toEqual([0, 'not-measured', 'key']);

  repo.commit();
  const evalsPath = 'skills/pirate/evals/evals.yaml';
  repo.write({ [evalsPath]: readText(repo, evalsPath).replace(/^draft: true\n/m, '') });
  const promoted = await runCli(repo.dir, [...args, '--json'], model.env);
  expect([promoted.exitCode, promoted.json.weakened]).toEqual([1, []]);
});

test('a draft is left out of the score, and marking a gating case as a draft is announced', async () => {
  const createCase = (id, word, draft) => ({ id, prompt: id, assertions: createOutputAssertions(word), draft });
  const repo = createRecitingRepository(
    {
      ...createWorkingSkill('added'),
      ...createWorkingSkill('marked', [createCase('easy', 'Say'), createCase('hard', 'hello')]),
    },
    { trials: 1 },
  );
  repo.write({
    'skills/added/evals/more.yaml': { draft: true, evals: [createCase('new', 'absent')] },
    ...createBrokenSkill('marked', [createCase('easy', 'Say'), createCase('hard', 'hello', true)]),
  });
  const { exitCode, json, all } = await runCli(repo.dir, ['run', '--base', 'main', '--json']);
  expect(exitCode, all).toBe(0);
  expect(json.skills).toMatchObject([
    { name: 'added', score: 1, cases: [{ score: 1 }, { id: 'new', draft: true, score: 0 }] },
    { name: 'marked', score: 1, baseCases: { status: 'failed' } },
  ]);
  expect(json.weakened).toEqual([
    expect.stringMatching(/evals of `marked`, and the skill fails the base's cases: `hard`/),
    'It sets `draft: true` in the case `hard` of `marked`.',
  ]);
});

test('init --uncovered drafts cases for the uncovered sections of a current coverage result', async () => {
  const body = '## Currency\n\nQuote amounts in euros.\n\n## Dates\n\nWrite dates as ISO 8601.\n';
  const cases = [{ id: 'currency', prompt: 'Which currency?', assertions: createOutputAssertions('euros') }];
  const userFile = { evals: [{ ...cases[0], id: 'currency-2', skip: true }] };
  const skillFiles = createSkillFiles('invoices', cases, body);
  const repo = createRecitingRepository(
    { ...skillFiles, 'skills/invoices/evals/uncovered.yaml': userFile },
    { 'agent-command': 'cat "$SKILLGATE_SKILL_DIR/SKILL.md" 2>/dev/null; echo Done' },
  );
  const tasks = [{ id: 'currency', prompt: 'Date an invoice.', assertions: ['Uses the standard date format'] }];
  const model = await startDraftingModel(tasks, (_, shownText) => shownText.includes('Write dates as ISO'));
  const runInit = (env = model.env) => runCli(repo.dir, ['init', '--uncovered'], env);
  const runCoverage = async () => {
    const { json, all } = await runCli(repo.dir, ['coverage', '--json'], model.env);
    expect(json, all).toBeDefined();
    return json.skills[0].sections.map(({ status }) => status);
  };
  const expectRefusal = ({ exitCode, stderr }, expectedExitCode, expectedMessage) =>
    expect([exitCode, stderr]).toEqual([expectedExitCode, expect.stringMatching(expectedMessage)]);

  expectRefusal(await runInit(), 2, /coverage\.json does not exist\. Run "skillgate coverage" first/);
  expect(await runCoverage()).toEqual(['covered', 'uncovered']);
  expectRefusal(await runInit({}), 3, /ANTHROPIC_API_KEY/);
  repo.write(createSkillFiles('invoices', cases, `${body}\nEdited.`));
  expectRefusal(await runInit(), 2, /skills\/invoices changed after .*coverage\.json was written/);
  repo.write(skillFiles);

  const init = await runInit();
  expect(init.exitCode, init.all).toBe(0);
  expect(model.requests.map(({ text }) => text)).toEqual([
    expect.stringMatching(/<skill>.*in euros.*<section>\n## Dates\n\nWrite dates as ISO 8601\.\s*<\/section>/s),
  ]);
  const draftPath = 'skills/invoices/evals/uncovered-2.yaml';
  expect(repo.git('status', '--porcelain')).toBe(`?? ${draftPath}`);
  expect(parse(readText(repo, draftPath))).toEqual({ draft: true, evals: [{ ...tasks[0], id: 'currency-3' }] });

  expect((await runInit()).stdout).toContain(`Kept ${draftPath}`);
  expect([model.requests.length, readdirSync(join(repo.dir, 'skills/invoices/evals')).length]).toEqual([1, 3]);
  expect(await runCoverage()).toEqual(['covered', 'covered']);
  expect((await runInit()).stdout).toContain('invoices has no uncovered section');
});
