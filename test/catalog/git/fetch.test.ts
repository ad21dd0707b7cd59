import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createGunzip } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { ensureCommit, ensureMergeBase } from '../../../src/catalog/git/fetch.ts';
import { getParentCommits, listChangedFiles } from '../../../src/catalog/git/git.ts';
import { createRepository, createTemporaryDirectory } from '../../support/repository.ts';

const token = 'made-up-token';
const credentials = `basic ${btoa(`x-access-token:${token}`)}`;

/** Serves a repository as GitHub serves a private one: to exactly one Authorization header, the right one. */
async function startGitServer(dir) {
  const server = createServer((request, response) => {
    if (String(request.headersDistinct.authorization) !== credentials) return response.writeHead(401).end();
    const isAdvertisement = request.method === 'GET';
    const flags = ['--stateless-rpc', ...(isAdvertisement ? ['--advertise-refs'] : [])];
    const git = spawn('git', ['upload-pack', ...flags, dir], { env: { ...process.env, GIT_PROTOCOL: 'version=2' } });
    response.setHeader('content-type', `application/x-git-upload-pack-${isAdvertisement ? 'advertisement' : 'result'}`);
    if (!isAdvertisement)
      (request.headers['content-encoding'] ? request.pipe(createGunzip()) : request).pipe(git.stdin);
    git.stdout.pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A pull request whose base has moved on, checked out at `branch` without credentials. */
async function createCheckout(branch, depth = ['--depth=1']) {
  const origin = createRepository({ kept: '1' });
  const forkPoint = origin.commit();
  origin.git('checkout', '--quiet', '-b', 'topic');
  origin.commit({ first: '1' });
  const head = origin.commit({ second: '1' });
  origin.git('checkout', '--quiet', 'main');
  const base = origin.commit({ 'only-on-main': '1' });
  origin.git('checkout', '--quiet', '-b', 'merge');
  origin.git('merge', '--quiet', '--no-ff', '--message', `Merge\n\nparent ${forkPoint}`, 'topic');

  const dir = createTemporaryDirectory();
  origin.git('clone', '--quiet', '--single-branch', ...depth, '--branch', branch, `file://${origin.dir}`, dir);
  const git = (...args) => origin.git('-C', dir, ...args);
  const serverUrl = await startGitServer(origin.dir);
  git('remote', 'set-url', 'origin', `${serverUrl}/acme/skills`);
  return { dir, git, forkPoint, base, head, auth: { token, serverUrl } };
}

test('a depth-1 checkout of a merge commit learns its changes, and keeps no trace of the token', async () => {
  const { dir, base, head, auth } = await createCheckout('merge');
  const config = readFileSync(join(dir, '.git/config'), 'utf8');
  expect(await getParentCommits(dir, 'HEAD')).toEqual([base, head]);
  expect(await ensureCommit(dir, base, auth)).toBe(true);
  expect(await listChangedFiles(dir, base)).toEqual({ base, files: ['first', 'second'] });
  expect(readFileSync(join(dir, '.git/config'), 'utf8')).toBe(config);
});

test('credentials that the checkout persisted are not sent a second time', async () => {
  const { dir, git, base, auth } = await createCheckout('merge');
  git('config', `http.${auth.serverUrl}/.extraheader`, `AUTHORIZATION: ${credentials}`);
  expect(await ensureCommit(dir, base, auth)).toBe(true);
});

test("a depth-1 checkout of the pull request's head is deepened to where it left the base", async () => {
  const { dir, base, forkPoint, auth } = await createCheckout('topic');
  expect(await ensureMergeBase(dir, base, auth)).toBe(forkPoint);
  expect((await listChangedFiles(dir, base)).files).toEqual(['first', 'second']);
});

test('a full clone stays full', async () => {
  const { dir, git, base, auth } = await createCheckout('topic', []);
  expect(await ensureCommit(dir, base, auth)).toBe(true);
  expect(git('rev-parse', '--is-shallow-repository')).toBe('false');
});

test('a commit that cannot be had is reported as such, and the token goes to no other server', async () => {
  const { dir, base, auth } = await createCheckout('merge');
  for (const sha of ['0'.repeat(40), 'f'.repeat(40), '--all']) expect(await ensureCommit(dir, sha, auth)).toBe(false);
  expect(await ensureCommit(dir, base, { ...auth, token: 'wrong' })).toBe(false);
  expect(await ensureCommit(dir, base, { token, serverUrl: await startGitServer(dir) })).toBe(false);
});
