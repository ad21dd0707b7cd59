import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeStrictestSettings } from '../../../src/catalog/changes/strictest-settings.ts';
import { createGlobMatcher } from '../../../src/core/paths.ts';
import { settingsSchema } from '../../../src/settings/schema.ts';

const between = (base, head) => mergeStrictestSettings(settingsSchema.parse(base), settingsSchema.parse(head));
const watching = (shared) => ({ 'per-skill': { a: { shared } } });

test.each([
  [{ 'require-evals': true }, {}, /no longer requires evals/],
  [{ trials: 5 }, { trials: 3 }, /trials per case to 3/],
  [{ trials: undefined }, { trials: 1 }, /trials per case to 1/],
  [{ exclude: ['drafts/old'] }, { exclude: ['drafts/**'] }, /excludes `drafts\/\*\*`/],
  [{ shared: ['lib/**'] }, {}, /stops watching `lib\/\*\*`\./],
  [watching(['lib/**']), {}, /stops watching `lib\/\*\*` for `a`/],
])("the base's %j holds against %j", (base, head, said) => {
  expect(between(base, head)).toMatchObject({ settings: base, weakened: [expect.stringMatching(said)] });
});

test.each([
  [{ trials: 5 }, {}],
  [{ exclude: ['drafts/**'] }, { exclude: ['drafts/old', 'drafts/*-wip'] }],
  [watching(['lib/a.md']), { shared: ['lib/**'] }],
])('from %j to %j is no weakening', (base, head) => {
  expect(between(base, head)).toEqual({ settings: settingsSchema.parse(head), weakened: [] });
});

test('another agent command is named, and used', () => {
  expect(between({}, { 'agent-command': 'echo' })).toMatchObject({
    settings: { 'agent-command': 'echo' },
    weakened: [expect.stringContaining('changes `agent-command`')],
  });
});

test('no skill is excluded that either side would evaluate', async () => {
  const globs = fc.subarray(['a', 'a/b', 'a/*', 'a/**', 'ab', '**/b', '*', '{a,c}/b', 'c/b', './a/', 'a/*/**']);
  const excludes = (exclude, path) => createGlobMatcher(exclude)(`${path}/SKILL.md`);
  const property = fc.property(globs, globs, fc.constantFrom('a', 'a/b', 'a/b/c', 'ab', 'c/b'), (base, head, path) => {
    const { exclude } = between({ exclude: base }, { exclude: head }).settings;
    return !excludes(exclude, path) || (excludes(base, path) && excludes(head, path));
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});
