import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportCommit, getHeadCommit, listChangedFiles, readFileAtCommit } from '../../../src/catalog/git/git.ts';
import { UsageError } from '../../../src/core/errors.ts';
import { createRepository, createTemporaryDirectory } from '../../support/repository.ts';

test("a change is the branch's commits and the working tree, not what the base gained since", async () => {
  const repo = createRepository({
    '.gitignore': 'ignored\n',
    edited: '1',
    'a/moved': 'the same long text',
    deleted: '1',
  });
  const base = repo.git('rev-parse', 'HEAD');
  repo.commit({ 'only-on-main': '1' });
  repo.git('checkout', '--quiet', '-b', 'topic', base);
  repo.commit({ 'a/moved': null, 'b/moved': 'the same long text' });
  repo.write({ edited: '2', deleted: null, untracked: '1', ignored: '1' });
  expect(await listChangedFiles(repo.dir, 'main')).toEqual({
    base,
    files: ['a/moved', 'b/moved', 'deleted', 'edited', 'untracked'],
  });
});

test('odd file names come back as they are, and each reads as itself', async () => {
  const names = [' space ', '"quoted"', '*', '--output=x', ':(top)x', 'line\nbreak', 'back\\slash', '技能/é.md'].sort();
  const repo = createRepository();
  const commit = repo.commit(Object.fromEntries(names.map((name) => [name, `in ${name}`])));
  expect((await listChangedFiles(repo.dir, 'HEAD~')).files).toEqual(names);
  for (const name of names) expect(await readFileAtCommit(repo.dir, commit, name)).toBe(`in ${name}`);
  expect(await readFileAtCommit(repo.dir, commit, 'absent')).toBeUndefined();
  expect(await readFileAtCommit(repo.dir, commit, '技能')).toBeUndefined();
});

test.each(['nowhere', '--output=written', '--all', '-h', '', 'HEAD..HEAD', '^HEAD', 'HEAD^{tree}', 'f'.repeat(40)])(
  'the ref "%s" is refused by name',
  async (ref) => {
    const repo = createRepository({ a: '1' });
    const error = await listChangedFiles(repo.dir, ref).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(`"${ref}"`);
    expect(repo.git('status', '--porcelain')).toBe('');
  },
);

test('a directory that is not a repository has no commit, and says why it has no changes', async () => {
  expect(await getHeadCommit(createTemporaryDirectory())).toBeUndefined();
  await expect(listChangedFiles(createTemporaryDirectory(), 'main')).rejects.toThrow(/Run this in a git checkout/);
});

test('a subdirectory of a repository lists only its own files', async () => {
  const repo = createRepository({ 'sub/a': 'old', outside: '1' });
  repo.write({ 'sub/a': 'new', 'sub/b': '1', outside: '2' });
  const root = join(repo.dir, 'sub');
  expect((await listChangedFiles(root, 'HEAD')).files).toEqual(['a', 'b']);
  expect(await readFileAtCommit(root, 'HEAD', 'a')).toBe('old');
  const { dir, remove } = await exportCommit(root, 'HEAD');
  expect(readFileSync(join(dir, 'a'), 'utf8')).toBe('old');
  await remove();
});

test('a snapshot is whole, whatever an archive or a sparse checkout leaves out, and disturbs nothing', async () => {
  const repo = createRepository({ '.gitattributes': 'evals export-ignore\n', 'evals/a': 'old', 'bin/run': '' });
  repo.git('update-index', '--chmod=+x', 'bin/run');
  repo.git('commit', '--quiet', '--message', 'executable');
  repo.git('reset', '--hard');
  repo.git('tag', '--annotate', '--message', 'tag', 'v1');
  repo.commit({ 'evals/a': 'new' });
  repo.git('sparse-checkout', 'set', 'bin');

  const { dir, remove } = await exportCommit(repo.dir, 'v1');
  expect(readFileSync(join(dir, 'evals/a'), 'utf8')).toBe('old');
  expect(statSync(join(dir, 'bin/run')).mode & 0o100).toBe(0o100);
  expect(repo.git('status', '--porcelain')).toBe('');
  await remove();
  expect(existsSync(dir)).toBe(false);
});
