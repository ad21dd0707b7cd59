import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { OMISSION_MARKER } from '../../../src/core/text.ts';
import { collectFiles } from '../../../src/execution/sandbox/workspace/collect.ts';
import { copyFilesToWorkspace } from '../../../src/execution/sandbox/workspace/copy.ts';
import { Snapshot } from '../../../src/execution/sandbox/workspace/snapshot.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createTestSandbox } from '../../support/sandbox.ts';

function directory(files) {
  const dir = createTemporaryDirectory();
  writeFiles(dir, files);
  return dir;
}

async function collected(script, { files, named } = {}) {
  const sandbox = await createTestSandbox({ files });
  const before = await Snapshot.create(sandbox);
  await sandbox.sh(script);
  const { files: found } = await collectFiles(sandbox, before, { namedPaths: named });
  return Object.fromEntries(found.map((file) => [file.path, file]));
}

describe('collecting', () => {
  it('tells what the agent wrote from its inputs, and omits dependencies', async () => {
    const files = {
      kept: 'a',
      edited: 'a',
      'node_modules/x/a.js': '',
      'env/pyvenv.cfg': '',
    };
    const found = await collected('touch kept; printf b > edited; printf "é" > "new file"; printf "\\0" > binary', {
      files,
    });
    expect(Object.values(found).map(({ path, text, written }) => [path, text, written])).toEqual([
      ['binary', null, true],
      ['edited', 'b', true],
      ['kept', 'a', false],
      ['new file', 'é', true],
    ]);
  });

  it('follows no link, and waits on no pipe', async () => {
    const outside = directory({ secret: 'CANARY' });
    const named = ['file', 'dir/secret', `../../../../../..${outside}/secret`];
    const found = await collected(`ln -s ${outside}/secret file; ln -s ${outside} dir; ln -s . loop; mkfifo pipe`, {
      named,
    });
    expect(Object.keys(found)).toEqual(['dir', 'file', 'loop', 'pipe']);
    expect(JSON.stringify(found)).not.toContain('CANARY');
  });

  it('finds what an assertion names, wherever it is', async () => {
    const named = ['./.git/hooks/pre-commit', 'empty/', 'missing'];
    const found = await collected('mkdir -p .git/hooks empty; printf lint > .git/hooks/pre-commit', { named });
    expect(found).toEqual({
      '.git/hooks/pre-commit': expect.objectContaining({ text: 'lint' }),
      empty: expect.anything(),
    });
  });

  it('reads a file that the agent closed', async () => {
    expect(await collected('mkdir d; printf a > d/f; chmod 0 d/f d')).toMatchObject({ 'd/f': { text: 'a' } });
  });

  it('keeps both ends of a long file, and declares the cut', async () => {
    const { long } = await collected('(echo first; yes é | head -c 3000000; echo last) > long');
    expect(long).toMatchObject({ bytes: 3_000_011, cut: true, text: expect.stringMatching(/^first\n[^�]*last\n$/) });
    expect(long.text).toContain(OMISSION_MARKER);
  });

  it('lists files past 16 MB without their text', async () => {
    const found = Object.values(await collected('yes | head -c 1048576 > 0; for i in $(seq 19); do ln 0 $i; done'));
    expect(found.filter(({ text }) => text)).toHaveLength(16);
    expect(found.filter(({ text, cut }) => text === null && cut)).toHaveLength(4);
  });

  it('stops at 20,000 files, and says so', async () => {
    const paths = Object.keys(await collected('mkdir many; cd many; seq 20100 | xargs touch; touch ../z.md'));
    expect(paths).toHaveLength(20_001);
    expect(paths[0]).toBe('z.md');
    expect(paths.at(-1)).toContain('only the first 20000 files');
  });
});

describe('placing', () => {
  it('replaces the links that the agent left, instead of writing through them', async () => {
    const outside = directory({ 'a.test.js': 'untouched' });
    const sandbox = await createTestSandbox();
    await sandbox.sh(
      `ln -s ${outside} test; ln -s ${outside}/a.test.js b.js; mkdir -p c.js/in; ln -s ${outside} .claude`,
    );
    await copyFilesToWorkspace(
      sandbox,
      createTemporaryDirectory(),
      ['test/a.test.js', 'b.js', 'c.js'].map((to) => ({ to, content: '.' })),
    );
    expect(await sandbox.output('cat test/a.test.js b.js c.js')).toBe('...');
    expect(readFileSync(join(outside, 'a.test.js'), 'utf8')).toBe('untouched');
  });

  it('copies a folder with its modes and its links within the repository', async () => {
    const source = await createTestSandbox({ files: { 'shared.txt': 'shared', 'in/run': '#!/bin/sh\ncat near far' } });
    await source.sh(
      'cd in; chmod +x run; printf near > a; ln -s a near; ln -s ../shared.txt far; ln -s .. up; ln -s no broken',
    );
    const sandbox = await createTestSandbox();
    await copyFilesToWorkspace(sandbox, source.host.workspace, [{ from: 'in', to: '.' }]);
    expect(await sandbox.output('./run')).toBe('nearshared');
  });

  it.each([
    ['a link out of the repository', { from: 'out', to: 'x' }, 'leads out'],
    ['a folder that holds one', { from: '.', to: 'x' }, 'leads out'],
    ["git's own files", { from: '.git/config', to: 'x' }, 'leads out'],
    ['a place outside the workspace', { content: '', to: '../home/x' }, 'outside the workspace'],
    ['a missing file', { from: 'missing', to: 'x' }, 'missing does not exist'],
    ['more than 500 MB', { from: 'huge/file', to: 'x' }, 'limit of 20000 files or 500 MB'],
  ])('refuses %s', async (name, file, cause) => {
    const root = directory({ '.git/config': 'CANARY', 'huge/file': '' });
    if (name.includes('MB')) truncateSync(join(root, 'huge/file'), 501 * 2 ** 20);
    symlinkSync(join(directory({ secret: 'CANARY' }), 'secret'), join(root, 'out'));
    const sandbox = await createTestSandbox();
    await expect(copyFilesToWorkspace(sandbox, root, [file])).rejects.toMatchObject({
      fault: { kind: 'evals', cause: expect.stringContaining(cause) },
    });
    expect(await sandbox.output('ls')).toBe('');
  });
});
