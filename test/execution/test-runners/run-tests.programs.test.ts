import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { PROGRAMS } from '../../support/registry.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';
import { runTestCommand } from '../../support/sandbox.ts';

const env = { PATH: `${PROGRAMS}:/usr/bin:/bin` };

describe('bun test', () => {
  const file = (body) => ({ 'a.test.ts': `import { test, expect } from 'bun:test';\n${body}` });
  it.each([
    ['a passing test', 'passed', file("test('a', () => expect(1).toBe(1))")],
    ['a failing test', 'failed', file("test('a', () => expect(1).toBe(2))")],
    ['an import of nothing', 'failed', file("import './missing.ts'")],
    ['only skipped tests', 'no-tests', file("test.skip('a', () => {}); test.todo('b')")],
    ['an empty test file', 'no-tests', file('')],
    ['no test file', 'no-tests', {}],
  ])('%s: %s', async (_, result, files) => {
    expect(await runTestCommand('bun test', files, { env })).toMatchObject({ result });
  });
});

describe.each(['pytest', 'pytest -q', 'python -m pytest -qq'])('%s', (command) => {
  it.each([
    [
      'a passing test beside a skipped one',
      'passed',
      'import pytest\ndef test_a(): assert 1\ndef test_b(): pytest.skip()',
    ],
    ['a failing test', 'failed', 'def test_a(): assert 0'],
    ['an import of nothing', 'failed', 'import forgotten'],
    ['only skipped tests', 'no-tests', 'import pytest\ndef test_a(): pytest.skip()'],
  ])('%s: %s', async (_, result, source) => {
    expect(await runTestCommand(command, { 'test_a.py': source }, { env })).toMatchObject({ result });
  });
});

it.each([
  ['pytest', 'no-tests', ''],
  ['pytest -q', 'no-tests', 'import pytest\npytest.skip(allow_module_level=True)'],
  ['python -m unittest', 'passed', 'import unittest\nclass T(unittest.TestCase):\n def test_a(s): pass'],
  ['python -m unittest', 'failed', 'import unittest\nclass T(unittest.TestCase):\n def test_a(s): s.fail()'],
  ['python -m unittest', 'no-tests', 'import unittest\nclass T(unittest.TestCase):\n def test_a(s): s.skipTest("")'],
])('%s can end as %s', async (command, result, source) => {
  expect(await runTestCommand(command, { 'test_a.py': source }, { env })).toMatchObject({ result });
});

it('calls a Python without pytest a set-up fault', async () => {
  const files = { 'test_a.py': 'def test_a(): pass' };
  const venv = createTemporaryDirectory();
  execFileSync(`${PROGRAMS}/python`, ['-m', 'venv', '--without-pip', venv]);
  await expect(
    runTestCommand('python -m pytest', files, { env: { PATH: `${venv}/bin:/usr/bin` } }),
  ).rejects.toMatchObject({
    fault: { kind: 'setup' },
  });
});
