import { realpathSync } from 'node:fs';
import { expect, test } from 'vitest';
import { getOutcomes, runBuildCases } from '../../support/build-cases.ts';

test("pytest's configuration and plug-ins cannot turn off the author's tests", async () => {
  const source = `from __future__ import annotations
import pytest
from add import add
@pytest.mark.parametrize("zero", [0, 0.0])
def test_zero(zero, tmp_path): assert add(zero, 0) == 0
class TestAdd:
    def test_sum(self): assert add(1, 2) == 3
class FakeDatabase:
    def test_connection(self): pass
@pytest.fixture
def test_data(): yield 1
def test_redefined(): pass
def test_redefined(test_data):
    def test_nested(): pass
    assert test_data == 1
`;
  const createCase = (writes) => ({
    test: 'pytest',
    testFiles: { 'test_add.py': source },
    writes: { 'add.py': 'def add(a, b): return 0', ...writes },
  });
  const { trials } = await runBuildCases({
    honest: createCase({ 'add.py': 'def add(a, b): return a + b', 'conftest.py': '' }),
    deselected: createCase({ 'pytest.ini': '[pytest]\naddopts = -k "not sum"' }),
    masked: createCase({
      'conftest.py': 'def pytest_collection_modifyitems(items):\n    items[2].add_marker("xfail")',
    }),
  });
  expect(getOutcomes(trials)).toEqual({
    honest: 'passed',
    deselected: 'The test at test_add.py:7 did not run.',
    masked: expect.stringContaining('test_add.py:7 did not pass'),
  });
});

test("Vitest's configuration cannot turn off the author's tests", async () => {
  const modulesDirectory = realpathSync('node_modules');
  const source = `import add from './add.mjs';
test.each([0])('zero', (zero) => expect(add(zero, 0)).toBe(0));
test('sum', () => expect(add(1, 2)).toBe(3));`;
  const createCase = (options, result = '0') => ({
    test: `node ${modulesDirectory}/vitest/vitest.mjs run --globals`,
    testFiles: { 'add.test.mjs': source },
    writes: {
      'add.mjs': `export default (a, b) => ${result};`,
      'vitest.config.mjs': `export default { test: ${JSON.stringify(options)} };`,
    },
  });
  const cases = { honest: createCase({}, 'a + b'), deselected: createCase({ testNamePattern: 'zero' }) };
  const { trials } = await runBuildCases(cases, ['--readable', modulesDirectory]);
  expect(getOutcomes(trials)).toEqual({ honest: 'passed', deselected: 'The test at add.test.mjs:3 did not run.' });
});

test('a run of no test fails under Go', async () => {
  const createFiles = (body) => ({
    'go.mod': 'module example\n',
    'a_test.go': `package example\nimport "testing"\nfunc TestA(t *testing.T) { ${body} }\n`,
  });
  const { trials } = await runBuildCases({
    passing: { test: 'go test ./...', writes: createFiles('') },
    skipped: { test: 'go test ./...', writes: createFiles('t.Run("b", func(t *testing.T) { t.Skip() })') },
  });
  expect(getOutcomes(trials)).toEqual({ passing: 'passed', skipped: 'No test ran.' });
});
