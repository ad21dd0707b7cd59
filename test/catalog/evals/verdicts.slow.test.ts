import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { DIALECTS, TRIGGER_DIALECTS } from '../../support/dialects.ts';
import { createScriptedVerdict, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

async function verdict(files, api, ...flags) {
  const { dir } = createRepository({ ...createSkillFiles('greeter'), ...files });
  const { json } = await runCli(dir, ['run', '--json', '--trials', '1', '--baseline', 'none', ...flags], api.env);
  return json.skills[0];
}

test.each(Object.entries(DIALECTS))('%s passes a good reply and fails a bad one', async (_, files) => {
  const api = await startModel({
    judge: (request) => createScriptedVerdict(request, { holds: (_, shown) => shown.includes('Hello, Ada') }),
  });
  expect(await verdict(files, api, '--agent-command', 'echo "Hello, Ada"')).toMatchObject({
    status: 'passed',
    score: 1,
  });
  expect(await verdict(files, api, '--agent-command', 'echo Bye')).toMatchObject({ status: 'failed' });
});

test.each(Object.entries(TRIGGER_DIALECTS))('%s tells a rightful trigger from a false one', async (_, files) => {
  const api = await startModel({ agent: () => ({ tool: 'Skill', input: { skill: 'greeter' } }) });
  expect(await verdict(files, api)).toMatchObject({
    status: 'failed',
    gates: [
      { kind: 'should-trigger', score: 1 },
      { kind: 'should-not-trigger', score: 0 },
    ],
  });
});
