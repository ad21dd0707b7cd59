import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startModel } from '../../support/model.ts';
import { createJudgedCase, createProject, RECITER } from '../../support/trials.ts';

// This test needs no other program. It is kept out of `npm test` because it waits in real time.
test('a judge that sends nothing for 100 s is waited for, and is asked once', async () => {
  const api = await startModel({ judge: () => sleep(100_000) });
  const { run } = createProject([createJudgedCase('a')], { env: api.env });
  const { result } = await run('--trials', '1', '--baseline', 'none', '--agent-command', RECITER);
  expect(result).toMatchObject({ status: 'passed', spent: { calls: 1 } });
  expect(api.requests).toHaveLength(1);
});
