import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { projectRoot } from './support/cli.ts';
import { createTemporaryDirectory } from './support/repository.ts';

const runGenerator = (...args) =>
  execa(process.execPath, [join(projectRoot, 'scripts/generate.ts'), ...args], { reject: false });

test('the committed schemas, inputs and settings tables match the schema', async () => {
  expect(await runGenerator('--check')).toMatchObject({ stderr: '', exitCode: 0 });
});

test('a stale section is reported by --check and is restored without changing the rest of its file', async () => {
  const root = createTemporaryDirectory();
  for (const path of ['action.yml', 'README.md', '.github', 'docs', 'schemas']) {
    cpSync(join(projectRoot, path), join(root, path), { recursive: true });
  }
  const manifestPath = join(root, 'action.yml');
  const expected = `${readFileSync(manifestPath, 'utf8')}# a comment outside the section\n`;
  writeFileSync(manifestPath, expected.replace('  threshold:', '  renamed:'));

  const check = await runGenerator('--root', root, '--check');
  expect(check).toMatchObject({ stderr: expect.stringContaining('action.yml is out of date'), exitCode: 1 });
  await runGenerator('--root', root);
  expect(readFileSync(manifestPath, 'utf8')).toBe(expected);
});

test('the reusable workflow passes each setting input to the plan, and an omitted switch as unset', () => {
  const workflow = parse(readFileSync(join(projectRoot, '.github/workflows/skillgate.yml'), 'utf8'));
  const planInputs = workflow.jobs.plan.steps.find(({ id }) => id === 'plan').with;
  const unusedByPlan = Object.keys(workflow.on.workflow_call.inputs).filter((name) => !(name in planInputs));
  expect(unusedByPlan).toEqual(['anthropic-base-url', 'setup', 'runs-on']);
  expect(planInputs['require-evals']).toContain("inputs.require-evals || ''");
});
