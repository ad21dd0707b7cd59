import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { getStatuses } from '../../action/skills.ts';
import { runCli } from '../../support/cli.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { createTypedCase } from '../../support/trials.ts';

/** The ways in which a skill can depend on a file: where the file is, and the shell word that reads it in a trial. */
const DEPENDENCY_KINDS = {
  ownFile: (name) => ({ file: `skills/${name}/value.txt`, word: '"$SKILLGATE_SKILL_DIR/value.txt"' }),
  markdownLink: (name) => ({
    file: `skills/${name}.txt`,
    body: `See [the value](../${name}.txt).`,
    word: `"$SKILLGATE_SKILL_DIR/../${name}.txt"`,
  }),
  linkedDirectory: (name) => ({
    file: `store/${name}/value.txt`,
    link: [`../../store/${name}`, `skills/${name}/assets`],
    word: '"$SKILLGATE_SKILL_DIR/assets/value.txt"',
  }),
  input: (name) => ({ file: `data/${name}.txt`, inputs: [`data/${name}.txt`], word: `$(find . -name ${name}.txt)` }),
  inputBehindLink: (name) => ({
    file: `store/${name}/${name}.txt`,
    link: [`store/${name}`, `${name}-data`],
    inputs: [`${name}-data/${name}.txt`],
    word: `$(find . -name ${name}.txt)`,
  }),
  readableHelper: (name, root) => ({ file: `tools/${name}.txt`, word: `${root}/tools/${name}.txt` }),
};

const skillSpecs = fc.array(
  fc.record({
    kind: fc.constantFrom(...Object.keys(DEPENDENCY_KINDS)),
    // The file's content after the edit: unchanged, broken, or null for deleted.
    content: fc.constantFrom('Hello', 'Howdy', 'Howdy', null),
  }),
  { minLength: 4, maxLength: 8 },
);

/** Creates a repository whose skills all pass, and returns it with the edit that `specs` describe. */
function createRandomRepository(specs) {
  // The agent runs its prompt as a shell script.
  const settings = { 'agent-command': 'sh', baseline: 'none', trials: 1 };
  const repo = createRepository({ 'skillgate.yaml': settings, 'tools/README.md': '' });
  const edit = { 'README.md': 'New' };
  for (const [index, { kind, content }] of specs.entries()) {
    const name = `skill-${index}`;
    const { file, body, link, inputs, word } = DEPENDENCY_KINDS[kind](name, repo.dir);
    const task = { ...createTypedCase('a', 'Hello'), prompt: `cat /dev/null ${word}; echo end`, files: inputs };
    repo.write({ ...createSkillFiles(name, [task], body), [file]: 'Hello' });
    if (link) symlinkSync(link[0], join(repo.dir, link[1]));
    edit[file] = content;
  }
  return { repo, edit, base: repo.commit() };
}

test('with --base and a warm cache, no skill is greener than in a full uncached run', async () => {
  let brokenCount = 0;
  const property = fc.asyncProperty(skillSpecs, async (specs) => {
    const { repo, edit, base } = createRandomRepository(specs);
    const warmHome = createTemporaryDirectory();
    async function runSkills(HOME, ...args) {
      const { json, stderr } = await runCli(repo.dir, ['run', '--json', '--readable', 'tools', ...args], { HOME });
      expect(json, stderr).toBeDefined();
      return getStatuses(json);
    }
    expect(Object.values(await runSkills(warmHome))).toEqual(specs.map(() => 'passed'));

    repo.commit(edit);
    const incremental = await runSkills(warmHome, '--base', base);
    const full = await runSkills(createTemporaryDirectory(), '--no-cache');
    const broken = Object.entries(full).filter(([, status]) => status !== 'passed');
    brokenCount += broken.length;
    // A skill that was not selected counts as passed.
    expect(broken.filter(([name]) => (incremental[name] ?? 'passed') === 'passed')).toEqual([]);
  });
  await fc.assert(property, { seed: 11, numRuns: 4, endOnFailure: true });
  expect(brokenCount).toBeGreaterThan(4);
});
