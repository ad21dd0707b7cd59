import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { createCleanEnvironment } from './cli.ts';
import { createTemporaryDirectory, writeFiles } from './repository.ts';

/** Starts an npm registry on loopback for one test. `publish` simulates an upstream release. */
export async function startReleaseRegistry() {
  const responses = new Map();
  let isUnavailable = false;
  const server = createServer(({ url }, response) => {
    const body = responses.get(url);
    response.writeHead(isUnavailable ? 503 : body ? 200 : 404);
    response.end(body instanceof Buffer ? body : JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    env: { npm_config_registry: url },
    goDown() {
      isUnavailable = true;
    },
    async publish(name, version, source) {
      const [dir, file] = [createTemporaryDirectory(), `${name}-${version}.tgz`];
      const manifest = { name, version, type: 'module', main: 'index.js' };
      writeFiles(dir, { 'package.json': manifest, 'index.js': source });
      await execa('npm', ['pack'], { cwd: dir, env: createCleanEnvironment(this.env), extendEnv: false });
      responses.set(`/${file}`, readFileSync(join(dir, file)));
      const versions = {
        ...responses.get(`/${name}`)?.versions,
        [version]: { ...manifest, dist: { tarball: `${url}/${file}` } },
      };
      responses.set(`/${name}`, { name, 'dist-tags': { latest: version }, versions });
    },
  };
}
