import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createTemporaryDirectory, writeFiles } from './repository.ts';

/** The directory in which .ci/run installed bun, uv and a Python with pytest. */
export const PROGRAMS = process.env.SKILLGATE_TEST_PROGRAMS ?? '/usr/local/bin';

/** On loopback, but not among the addresses that bypass a proxy. */
const HOST = '127.0.0.2';
const PROXY_HOST = '127.0.0.1';

// Zips installed distributions back into wheels: a package of our own, and pytest with its dependencies.
const MAKE_WHEELS = `
import sys, zipfile, importlib.metadata as m
def wheel(name, version, files):
    info = f'{name}-{version}.dist-info'
    requirements = ''.join(f'Requires-Dist: {other}\\n' for other in sys.argv[2:] if name == 'pytest')
    files[f'{info}/METADATA'] = f'Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{requirements}'
    files[f'{info}/WHEEL'] = 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n'
    files[f'{info}/RECORD'] = ''.join(f'{path},,\\n' for path in files)
    with zipfile.ZipFile(f'{name}-{version}-py3-none-any.whl', 'w') as z:
        for path, data in files.items(): z.writestr(path, data)
    print(f'{name}-{version}-py3-none-any.whl')
wheel('answer', '1.0.0', {'answer.py': 'value = 42'})
for name in sys.argv[1:]:
    d = m.distribution(name)
    included_files = [f for f in d.files if f.suffix == '.py' or f.name == 'entry_points.txt']
    wheel(name, d.version, {str(f): f.locate().read_bytes() for f in included_files})
`;

async function listen(server, host) {
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `${host}:${server.address().port}`;
}

/** An npm and Python registry with the package `answer`, whose TLS certificate is signed by the CA file `certificate`. */
export async function startRegistry({ pytest = false } = {}) {
  const directory = createTemporaryDirectory();
  const runProgram = (program, ...args) => execFileSync(program, args, { cwd: directory, stdio: 'pipe' }).toString();
  const manifest = { name: 'answer', version: '1.0.0', bin: { answer: 'index.js' } };
  writeFiles(directory, {
    'package/package.json': manifest,
    'package/index.js': '#!/usr/bin/env node\nconsole.log(42)',
  });
  runProgram('tar', 'czf', 'answer.tgz', 'package');
  const additionalPackages = pytest ? ['pytest', 'pluggy', 'iniconfig', 'packaging', 'pygments'] : [];
  const wheels = runProgram(join(PROGRAMS, 'python3'), '-c', MAKE_WHEELS, ...additionalPackages).split('\n');
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'.split(' ');
  runProgram('openssl', ...request, ...'-subj /CN=ca -keyout ca.key -out ca.pem'.split(' '));
  // When npm tunnels to an IP address, its proxy agent omits `host`, and Node.js checks the certificate against the proxy's.
  const leafOptions = `-addext subjectAltName=IP:${HOST},IP:${PROXY_HOST} -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key`;
  runProgram('openssl', ...request, ...`-subj /CN=registry -keyout key.pem -out cert.pem ${leafOptions}`.split(' '));

  const readFile = (name) => readFileSync(join(directory, name));
  const requests = [];
  const server = createTlsServer(
    { key: readFile('key.pem'), cert: readFile('cert.pem') },
    ({ url, headers }, response) => {
      requests.push({ url, authorization: headers.authorization });
      const [, first, second] = url.split('/');
      const sendResponse = (type, body) => response.writeHead(200, { 'content-type': type }).end(body);
      if (first === 'files') return sendResponse('application/octet-stream', readFile(second));
      if (first === 'simple') {
        const links = wheels.filter((name) => name.startsWith(`${second}-`));
        return sendResponse('text/html', links.map((name) => `<a href="/files/${name}">${name}</a>`).join(''));
      }
      if (!first.endsWith('answer')) return response.writeHead(404).end();
      const versions = { '1.0.0': { ...manifest, dist: { tarball: `https://${headers.host}/files/answer.tgz` } } };
      sendResponse('application/json', JSON.stringify({ name: 'answer', 'dist-tags': { latest: '1.0.0' }, versions }));
    },
  );
  return { host: await listen(server, HOST), certificate: join(directory, 'ca.pem'), requests };
}

/** Starts a proxy that requires a password and tunnels only to `target`, which a client requests by one of `authorities`. */
export async function startProxy(target, authorities = [target]) {
  const password = 'made-up-proxy-password';
  const tunnels = [];
  const server = createServer((_, response) => response.writeHead(502).end()).on(
    'connect',
    ({ url, headers }, client) => {
      client.on('error', () => {});
      if (!authorities.includes(url) || headers['proxy-authorization'] !== `Basic ${btoa(`me:${password}`)}`)
        return client.end('HTTP/1.1 407 Refused\r\n\r\n');
      tunnels.push(url);
      const [host, port] = target.split(':');
      const upstream = connect(Number(port), host, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
      client.pipe(upstream.on('error', () => client.destroy())).pipe(client);
    },
  );
  return { url: `http://me:${password}@${await listen(server, PROXY_HOST)}`, password, tunnels };
}
