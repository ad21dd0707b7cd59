import { expect, test } from 'vitest';
import { createSkillFiles } from '../../support/repository.ts';
import { createProject, getArmTrials } from '../../support/trials.ts';

const FLAGS = ['--trials', '1', '--baseline', 'none', '--agent-command'];

const createCases = (...assertions) => [{ id: 'one', prompt: 'Do it.', assertions }];
const getVerdicts = ({ result }) => getArmTrials(result)[0].checks.map(({ passed }) => passed);

test('typed assertions see the text before redaction, in a new, a cached and a regraded trial', async () => {
  const assertions = [
    { type: 'output_matches', value: '"ok": true' },
    { type: 'output_not_contains', value: 'true' },
    { type: 'file_matches', path: 'out.json', value: '"ok":\\s*true' },
    { type: 'output_not_contains', value: 'made-up-token-0123456789' },
  ];
  const { run, command, write } = createProject(createCases(...assertions), {
    files: { '.gitignore': '.env', '.env': 'DEBUG=true\nTOKEN=made-up-token-0123456789\n' },
    flags: ['--env-file', '.env', ...FLAGS, 'cat - | tee out.json'],
  });
  const writeCases = (...more) => {
    const [task] = createCases(...assertions, ...more);
    write(createSkillFiles('demo', [{ ...task, prompt: '{"ok": true, "token": "made-up-token-0123456789"}' }]));
  };
  writeCases();
  const expectedVerdicts = [true, false, true, false];
  const first = await run();
  expect(getVerdicts(first)).toEqual(expectedVerdicts);
  expect(first.all).not.toContain('made-up-token-0123456789');
  expect(getArmTrials(first.result)[0].evidence.turns[0].reply).toBe('{"ok": true, "token": "[secret TOKEN]"}');
  expect(getVerdicts(await command('grade'))).toEqual(expectedVerdicts);
  const second = await run();
  expect([getArmTrials(second.result)[0].cached, getVerdicts(second)]).toEqual([true, expectedVerdicts]);

  // The stored reply is redacted, so only a new trial can decide a new pattern.
  writeCases({ type: 'output_matches', value: 'token-\\d+' });
  expect((await command('grade')).result.status).toBe('not-measured');
  const third = await run();
  expect([getArmTrials(third.result)[0].cached, getVerdicts(third)]).toEqual([false, [...expectedVerdicts, true]]);
});

test('an assertion on data that a trial does not collect gets the true verdict, or is unmeasured', async () => {
  const agentCommand = [
    'mkdir -p node_modules/left-pad empty',
    'echo TODO | tee notes.txt > node_modules/left-pad/index.js',
    "printf '\\000TODO' > data.bin",
    'ln -s notes.txt link.txt',
    'ln -s node_modules/left-pad vendor',
  ].join('; ');
  const rows = {
    binary: [{ type: 'file_not_contains', path: 'data.bin', value: 'TODO' }, 'not-measured'],
    link: [{ type: 'file_not_contains', path: 'link.txt', value: 'TODO' }, 'not-measured'],
    'linked-directory': [{ type: 'file_not_exists', path: 'vendor/index.js' }, 'not-measured'],
    dependency: [{ type: 'file_not_exists', path: 'node_modules/left-*' }, 'failed'],
    'absent-dependency': [{ type: 'file_not_exists', path: 'node_modules/right-*' }, 'passed'],
    'dependency-text': [{ type: 'file_not_contains', path: 'node_modules/*/*.js', value: 'TODO' }, 'failed'],
    'empty-directory': [{ type: 'file_not_exists', path: 'empty' }, 'failed'],
    tool: [{ type: 'tool_not_used', value: 'Bash' }, 'not-measured'],
  };
  const entries = Object.entries(rows);
  const files = Object.assign(
    {},
    ...entries.map(([name, [assertion]]) => createSkillFiles(name, createCases(assertion))),
  );
  const { json } = await createProject(undefined, { files }).run(...FLAGS, agentCommand, ...Object.keys(rows));
  expect(Object.fromEntries(json.skills.map(({ name, status }) => [name, status]))).toEqual(
    Object.fromEntries(entries.map(([name, [, expectedStatus]]) => [name, expectedStatus])),
  );
});
