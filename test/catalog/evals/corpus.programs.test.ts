// Real eval files, which are other people's and are not in this repository. They are parsed, and never run.

import { cpSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, runCli } from '../../support/cli.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';

const corpus = process.env.SKILLGATE_TEST_CORPUS ?? resolve(projectRoot, '../shared/corpus');
const index = JSON.parse(readFileSync(join(corpus, 'index.json'), 'utf8'));

/** Where skillgate rightly counts otherwise than the index. */
const DIFFERENCES = {
  // Two cases have no ground truth and no assertions, only "expected_skill": null: they say that it should not load.
  'skills/physicsnemo-discover/evals/evals.json': { cases: 2, triggerCases: 2 },
  // The index leaves out expect_tools.
  'tests/dotnet/csharp-scripts/eval.yaml': { assertions: 7 },
  // It also leaves out the graders of the whole suite, and each task's expected block.
  'examples/code-explainer/eval.yaml': { assertions: 28 },
  // It also leaves out constraints.expect_skills, which in one stimulus repeats no grader.
  'evals/tests/aks-network-capture/eval.yaml': { assertions: 14 },
};

test('the corpus is whole', () => expect(index).toHaveLength(47));

test.each([...new Set(index.map(({ root }) => root))])('%s is read as its index says, with no error', async (root) => {
  const dir = createTemporaryDirectory();
  cpSync(join(corpus, 'repos', root), dir, { recursive: true });
  const [{ json }, check] = await Promise.all([runCli(dir, ['list', '--json']), runCli(dir, ['check'])]);
  const entries = index.filter((entry) => entry.root === root);
  expect([check.exitCode, json.problems]).toEqual([0, []]);
  expect(json.skills.map(({ path }) => path)).toEqual([...new Set(entries.flatMap(({ skills }) => skills))].sort());
  expect(new Set(json.skills.flatMap(({ evalFiles }) => evalFiles))).toEqual(
    new Set(entries.map(({ evalPath }) => evalPath)),
  );

  for (const entry of entries) {
    const skills = json.skills.filter(({ evalFiles }) => evalFiles.includes(entry.evalPath));
    const isOwn = ({ file }) => file === entry.evalPath || (entry.dialect === 'waza' && file.includes('/tasks/'));
    const all = skills.flatMap(({ cases }) => cases).filter(isOwn);
    const graded = all.filter(({ kind }) => kind !== 'trigger');
    // A prose expectation, which the index does not count, becomes its case's one assertion.
    const prose = entry.assertions === 0 ? graded.filter(({ kind }) => kind === 'answer').length : 0;
    expect({ ...entry, ...DIFFERENCES[entry.evalPath] }).toMatchObject({
      skills: skills.map(({ path }) => path),
      cases: graded.length,
      triggerCases: all.length - graded.length,
      assertions: graded.reduce((sum, { assertions }) => sum + assertions, 0) - prose,
    });
  }
});
