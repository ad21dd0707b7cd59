import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/settings/schema.ts';
import { createProject, createTypedCase } from '../support/trials.ts';

test('commas separate agent, model and secret names, but not globs or paths', () => {
  const input = { agent: 'claude, codex', model: ['a,b', 'b,'], secret: 'A,B', exclude: '{a,b}/**', readable: 'x,y' };
  expect(settingsSchema.parse(input)).toMatchObject({
    agent: ['claude', 'codex'],
    model: ['a', 'b'],
    secret: ['A', 'B'],
    exclude: ['{a,b}/**'],
    readable: ['x,y'],
  });
});

test.for(['GITHUB_TOKEN', 'GH_TOKEN'])('the value of %s cannot be granted under another name', async (name) => {
  const token = 'ghs_canary0123456789';
  const evals = [{ ...createTypedCase('a', 'Done'), secrets: ['ALIAS'] }];
  const { result } = await createProject(evals, { env: { [name]: token, ALIAS: token } }).run(
    ...['--trials', '1', '--secret', 'ALIAS', '--agent-command', 'echo Done'],
  );
  expect(result).toMatchObject({
    status: 'not-measured',
    reason: expect.stringContaining("ALIAS, whose value is a model key or the job's GitHub token"),
  });
});
