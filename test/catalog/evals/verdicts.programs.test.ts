import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { PROMPTS_JSONL } from '../../support/dialects.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const writesTest = (sum) =>
  `mkdir -p tests/js; echo "import { expect, test } from 'bun:test'; test('adds', () => expect(1 + 1).toBe(${sum}));" > tests/js/a.test.ts; echo Done`;

test.each([
  [2, 'passed'],
  [3, 'failed'],
])('a prompts.jsonl case whose test in metadata.cwd expects 1 + 1 to be %d has %s', async (sum, status) => {
  const { dir } = createRepository({ ...createSkillFiles('greeter'), ...PROMPTS_JSONL });
  const flags = ['--case', 'greeter', '--trials', '1', '--agent-command', writesTest(sum)];
  const { json } = await runCli(dir, ['run', '--json', ...flags], (await startModel()).env);
  expect(json.skills).toMatchObject([{ status, cases: [{ kind: 'build' }] }]);
});
