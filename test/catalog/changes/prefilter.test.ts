import { expect, test } from 'vitest';
import { findSkills } from '../../../src/catalog/changes/select.ts';
import { settingsSchema } from '../../../src/settings/schema.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const WAZA_CONFIG = 'name: demo\nskill: demo\ntasks: [fixtures/task.yaml]\n';

test.each([
  [
    'a waza task',
    {
      'skills/demo/evals/eval.yaml': WAZA_CONFIG,
      'skills/demo/evals/fixtures/task.yaml':
        'id: a\ninputs: { prompt: Count, files: [{ path: corpus/sample.txt }] }\nexpected: { output_contains: [a] }',
    },
  ],
  [
    'an unquoted ".."',
    { 'evals/demo.yaml': 'skill_name: demo\nevals: [{ prompt: Go, files: [..], assertions: [Ok] }]' },
  ],
])('a change to an input that only %s names has the same selection as without the prefilter', async (_, files) => {
  const repo = createRepository({ ...createSkillFiles('demo'), ...files, 'corpus/sample.txt': 'Old' });
  const base = repo.commit();
  repo.commit({ 'corpus/sample.txt': 'New' });
  async function listSelectedNames(names) {
    const { skills } = await findSkills({ root: repo.dir, settings: settingsSchema.parse({}), names, base });
    return skills.map(({ name }) => name);
  }
  // Naming a skill bypasses the prefilter.
  expect([await listSelectedNames(['demo']), await listSelectedNames([])]).toEqual([['demo'], ['demo']]);
});
