import { expect, test } from 'vitest';
import { CASE, createCatalog, createCatalogWithCases } from '../../support/catalog.ts';
import { buildPromptfoo, buildSkillFiles, buildVally, buildWaza } from '../../support/foreign-suites.ts';
import { createSkillFiles } from '../../support/repository.ts';

const ROUTING_CASE = { load: 'auto', siblingNames: ['b'], skipped: undefined };
const LOADS_SIBLING = expect.objectContaining({ type: 'skill_loaded', skills: ['b'] });

test('an expected_skill that names a sibling makes a routing case', async () => {
  const { cases } = await createCatalogWithCases(
    [
      { ...CASE, id: 'sibling', expected_skill: 'plugin:b' },
      { ...CASE, id: 'own', expected_skill: 'a' },
      { ...CASE, id: 'unknown', expected_skill: 'gone' },
      { ...CASE, id: 'none', expected_skill: 'none' },
      { prompt: 'Do it', expected_skill: 'b' },
    ],
    createSkillFiles('b'),
  );
  expect(cases).toMatchObject([
    { ...ROUTING_CASE, assertions: [{ type: 'judged' }, LOADS_SIBLING] },
    { load: 'explicit', siblingNames: undefined, assertions: [{ type: 'judged' }] },
    { skipped: expect.stringContaining('"gone", which is not in this repository') },
    { load: 'auto', assertions: [{ type: 'judged' }, { type: 'skill_not_loaded' }] },
    { kind: 'trigger', shouldTrigger: false, siblingNames: ['b'], expectedSibling: 'b' },
  ]);
});

test("an expected_skill without the prefix of the skill's name is that skill", async () => {
  const { cases } = await createCatalog(createSkillFiles('acme-deploy', [{ ...CASE, expected_skill: 'deploy' }]));
  expect(cases).toMatchObject([{ load: 'explicit', skipped: undefined }]);
});

test('a routing case in a central file belongs to the skill that the file names', async () => {
  const { skills } = await createCatalog({
    ...createSkillFiles('a'),
    ...createSkillFiles('b'),
    'evals/evals.json': { skill_name: 'a', evals: [{ ...CASE, expected_skill: 'b' }] },
  });
  expect(skills.map(({ cases }) => cases)).toMatchObject([[ROUTING_CASE], []]);
});

test("other formats' ways to name a sibling install it, and route to it if they grade its load", async () => {
  const routingSuites = [
    buildVally({}, { constraints: { expect_skills: ['b'] } }),
    buildWaza({}, { graders: [{ type: 'skill_invocation', config: { required_skills: ['b'] } }] }),
    buildPromptfoo({}, { assert: [{ type: 'skill-used', value: 'b' }] }),
  ];
  const dependencySuites = [
    buildVally({ environment: { skills: ['..', '../../b'] } }),
    buildWaza({ config: { required_skills: ['b'] } }),
  ];
  const skillFiles = [...routingSuites, ...dependencySuites].map((suite, index) => buildSkillFiles(`s${index}`, suite));
  const { cases } = await createCatalog(Object.assign(createSkillFiles('b'), ...skillFiles));
  expect(cases).toMatchObject([
    ...routingSuites.map(() => ({ ...ROUTING_CASE, assertions: expect.arrayContaining([LOADS_SIBLING]) })),
    ...dependencySuites.map(() => ({ ...ROUTING_CASE, load: 'explicit' })),
  ]);
});

test('disable-model-invocation skips the cases that leave the load to the model, and is named as the cause', async () => {
  const { skills } = await createCatalogWithCases(
    [
      { prompt: 'Deploy', should_trigger: true },
      { prompt: 'Cook', should_trigger: false },
      { ...CASE, id: 'auto', load: 'auto' },
      { ...CASE, id: 'slash', load: 'auto', prompt: '/a now' },
      CASE,
    ],
    { 'skills/a/SKILL.md': '---\nname: a\ndescription: Deploys.\ndisable-model-invocation: true\n---\nDeploy.' },
  );
  const skipReason = expect.stringContaining('"disable-model-invocation: true" in skills/a/SKILL.md');
  expect(skills[0].cases.map(({ skipped }) => skipped)).toEqual([
    skipReason,
    skipReason,
    skipReason,
    undefined,
    undefined,
  ]);
  expect(skills[0].problems.map(({ rule }) => rule)).toEqual(Array(3).fill('model-invocation-disabled'));
});
