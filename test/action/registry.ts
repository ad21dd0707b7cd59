import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import which from 'which';
import { createCleanEnvironment } from '../support/cli.ts';
import { createTemporaryDirectory, writeFiles } from '../support/repository.ts';

export const getProgramPath = (name) => which.sync(name, { path: createCleanEnvironment().PATH });

/** A folder for PATH that holds only these programs. */
export function createBinDirectory(...names) {
  const bin = join(createTemporaryDirectory(), 'bin');
  writeFiles(bin, { '.keep': '' });
  for (const name of names) symlinkSync(getProgramPath(name), join(bin, name));
  return bin;
}

/**
 * An npm registry on loopback with one package. As in the real ones, its command works only once its install script
 * has run; here that script links to the program on this machine, and writes down the environment that it was given.
 */
export async function startRegistry({ command, package: name, version }) {
  const dir = createTemporaryDirectory();
  const seen = join(dir, 'environment');
  const postinstall = `env > ${seen} && ln -sf ${getProgramPath(command)} program`;
  const manifest = { name, version, bin: { [command]: 'program' }, scripts: { postinstall } };
  writeFiles(dir, { 'package/package.json': manifest, 'package/program': 'exit 1' });
  const tarball = execFileSync('tar', ['-czf', '-', 'package'], { cwd: dir });

  const requests = [];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url);
    requests.push(path);
    if (path === '/package.tgz') return response.end(tarball);
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/package.tgz` } } };
    response.writeHead(path === `/${name}` ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ name, versions }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { requests, seen, env: { npm_config_registry: url, npm_config_update_notifier: 'false' } };
}
