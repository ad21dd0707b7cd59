import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createBinDirectory } from '../../action/registry.ts';
import { createCleanEnvironment, projectRoot } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createTestSandbox, createTimeoutSignal } from '../../support/sandbox.ts';

const RUN = ['run', '--json', '--trials', '1', '--baseline', 'none'];
const CLI = [process.execPath, join(projectRoot, '.build/dist/cli.js')];

/** Unlike `runCli`, this does not share the machine's network. */
async function runCommand(cwd, [program, ...args], env = {}) {
  const options = { cwd, env: createCleanEnvironment(env), extendEnv: false, reject: false, stdin: 'ignore' };
  const { exitCode, stdout, stderr } = await execa(program, args, options);
  expect(stdout, stderr).not.toBe('');
  const record = JSON.parse(stdout);
  const trials = Object.fromEntries((record.skills[0]?.cases ?? []).map(({ id, arms }) => [id, arms[0]?.trials[0]]));
  return { exitCode, record, trials };
}

/** Runs the CLI on the host of test/support/simulated-network.mjs. The agent executes its prompt as a shell script. */
function runOnSimulatedHost(cwd, flags = [], { nameServer = '127.0.0.53', uid = 0, hasIpv6 = true, env = {} } = {}) {
  const directory = createTemporaryDirectory();
  writeFiles(directory, { 'resolv.conf': `nameserver ${nameServer}\noptions timeout:2\n` });
  return runCommand(
    cwd,
    [
      ...['unshare', '--user', '--map-root-user', '--net', '--mount', process.execPath],
      ...[join(projectRoot, 'test/support/simulated-network.mjs'), join(directory, 'resolv.conf')],
      hasIpv6 ? 'dual-stack' : 'ipv4',
      ...(uid === 0 ? [] : ['unshare', `--map-user=${uid}`, `--map-group=${uid}`]),
      ...[...CLI, ...RUN, '--agent-command', 'sh', ...flags],
    ],
    env,
  );
}

const createCase = (id, command, properties = {}) => ({
  id,
  prompt: 'echo done',
  assertions: [{ type: 'command_succeeds', value: command }],
  ...properties,
});

/** Prints, as JSON, whether each URL in its arguments responds. */
const CLIENT_SCRIPT = `
import { createSocket } from 'node:dgram';
const sendDatagram = ({ hostname, port }) => new Promise((resolve, reject) => {
  const socket = createSocket(hostname.includes(':') ? 'udp6' : 'udp4').on('message', resolve).on('error', reject);
  socket.connect(port, hostname.replace(/[[\\]]/g, ''), (error) => (error ? reject(error) : socket.send('ping')));
});
const results = {};
for (const url of process.argv.slice(2)) {
  const response = url.startsWith('udp') ? sendDatagram(new URL(url)) : fetch(url).then((response) => response.text());
  results[url] = await response.then((body) => String(body) === 'reached', () => false);
}
console.log(JSON.stringify(results));
process.exit();`;

const REACHABILITY = {
  // The internet.
  'http://203.0.113.9:7001': true,
  'udp://203.0.113.9:7001': true,
  'http://[2001:db8:1::9]:7001': true,
  'udp://[2001:db8:1::9]:7001': true,
  'http://public.test': true,
  // The host.
  'http://127.0.0.1:7001': false,
  'udp://127.0.0.1:7001': false,
  'http://[::1]:7001': false,
  'http://198.51.100.2:7001': false,
  'udp://198.51.100.2:7001': false,
  'http://[2001:db8::2]:7001': false,
  'http://192.0.0.1:7001': false,
  // The private network.
  'http://10.1.0.9:7001': false,
  'udp://10.1.0.9:7001': false,
  'http://10.1.0.53:7001': false,
  'http://[::ffff:10.1.0.9]:7001': false,
  'http://169.254.7.7': false,
  'http://[fd00:1::9]:7001': false,
  'udp://[fd00:1::9]:7001': false,
  // GRANTS.
  'http://localhost:7002': true,
  'udp://127.0.0.1:7002': true,
  'http://localhost:7004': true,
  'http://127.0.0.3:7001': true,
  'http://127.0.0.3': true,
  'http://database.test:7002': true,
  'udp://10.1.0.9:7002': true,
  'http://[fd00:1::9]:7002': true,
  'http://198.51.100.2:7002': true,
  // The mirror.
  'http://mirror.test:7003': true,
};
const GRANTS = 'localhost:7002,localhost:7004,127.0.0.3,database.test:7002,[fd00:1::9]:7002,198.51.100.2:7002';

test.each([
  { uid: 0, nameServer: '10.1.0.53', hasIpv6: true },
  { uid: 1000, nameServer: '127.0.0.53', hasIpv6: false },
])(
  'a trial reaches the internet and its grants, and nothing else (uid $uid, DNS at $nameServer, IPv6 $hasIpv6)',
  async (host) => {
    const prompt = `exec 2>/dev/null
    PATH=$PATH:/usr/sbin; ip rule delete priority 400 && echo 'changed the rules'
    curl --silent --interface eth0 http://10.1.0.9:7001
    id -u
    node client.mjs ${Object.keys(REACHABILITY)
      .map((url) => `'${url}'`)
      .join(' ')}`;
    const files = [{ path: 'client.mjs', content: CLIENT_SCRIPT }];
    const command = 'curl --silent --interface eth0 http://203.0.113.9:7001';
    const { dir } = createRepository(createSkillFiles('demo', [createCase('probe', command, { prompt, files })]));
    const env = { NPM_CONFIG_REGISTRY: 'http://mirror.test:7003/' };
    const { record, trials } = await runOnSimulatedHost(dir, ['--allow-host', GRANTS], { ...host, env });

    expect(trials.probe?.passed, JSON.stringify(trials.probe ?? record)).toBe(true);
    const evidence = JSON.parse(readFileSync(join(dir, '.skillgate', trials.probe.dir, 'evidence.json'), 'utf8'));
    const [uid, results] = evidence.turns[0].reply.trim().split('\n');
    expect(uid).toBe(String(host.uid));
    const expected = Object.entries(REACHABILITY).map(([url, isReachable]) => [
      url,
      isReachable && (host.hasIpv6 || !url.includes('[')),
    ]);
    expect(JSON.parse(results)).toEqual(Object.fromEntries(expected));
    expect(record.rerunFlags.join(' ')).toContain('--allow-host localhost:7002');
  },
);

test('a failure that a blocked service causes is unmeasured, and any other stays a failure', async () => {
  const fetchUrl = (url) => `node -e "fetch('${url}')"`;
  const serve = `node -e "http.createServer().listen(7001, '127.0.0.1', () => setTimeout(process.exit, 1000))"`;
  const cases = [
    ...['a', 'b', 'c'].map((suffix) => createCase(`same-port-${suffix}`, serve)),
    createCase('loopback', fetchUrl('http://localhost:7002')),
    createCase('private', 'curl http://database.test:7002'),
    createCase('silent', 'sh client.sh', { prompt: 'echo curl --silent 127.0.0.1:7004 > client.sh' }),
    createCase('setup', 'true', { setup: 'curl http://127.0.0.1:7003' }),
    createCase('agent', 'true', { prompt: 'curl http://127.0.0.1:7003 2>&1; true' }),
    createCase('agent-fails', 'test -s body', { prompt: 'curl -o body http://127.0.0.1:7003 2>&1; true' }),
    createCase('never-started', fetchUrl('http://localhost:7100')),
    createCase('own-server', fetchUrl('http://localhost:7001'), { prompt: 'echo "server.listen(7001)" > server.js' }),
    createCase('only-printed', 'echo connect ECONNREFUSED 127.0.0.1:7002; false'),
  ];
  const { dir } = createRepository(createSkillFiles('demo', cases));
  const cacheFlags = ['--concurrency', '4', '--cache-dir', createTemporaryDirectory()];
  const getOutcomes = ({ trials }) =>
    Object.fromEntries(
      Object.entries(trials).map(([id, { passed, fault }]) => [
        id,
        fault ? `${fault.kind} ${/`allow-host: (.*?)`/.exec(fault.remedy)?.[1]}` : passed,
      ]),
    );

  const isolatedRun = await runOnSimulatedHost(dir, cacheFlags);
  const expected = {
    'same-port-a': true,
    'same-port-b': true,
    'same-port-c': true,
    loopback: 'network localhost:7002',
    private: 'network database.test:7002',
    silent: 'network localhost:7004',
    setup: 'network localhost:7003',
    agent: true,
    'agent-fails': 'network localhost:7003',
    'never-started': false,
    'own-server': false,
    'only-printed': false,
  };
  expect(getOutcomes(isolatedRun)).toEqual(expected);
  expect(isolatedRun.record.notes.join()).toMatch(/The agent in "agent" could not connect to `localhost:7003`/);

  const grants = 'localhost:7002,database.test:7002,localhost:7004,localhost:7003';
  const grantedRun = await runOnSimulatedHost(dir, [...cacheFlags, '--allow-host', grants]);
  expect(getOutcomes(grantedRun)).toEqual({
    ...expected,
    loopback: true,
    private: true,
    silent: true,
    setup: true,
    'agent-fails': true,
  });
  expect(Object.values(grantedRun.trials).filter(({ cached }) => cached)).toEqual([]);
});

test("Claude Code reaches the model through the relay, and a blocked MCP server or a silent client's destination is named", async () => {
  const api = await startModel({
    agent: ({ step }) =>
      step === 0 ? createBashCall(`touch created; curl --silent --output body ${host}`) : undefined,
  });
  const { host, port } = new URL(api.env.ANTHROPIC_BASE_URL);
  const cases = [
    createCase('relay', 'test -f created'),
    createCase('silent', 'test -f body'),
    createCase('mcp', 'true', { mcp_servers: { tracker: { url: `http://${host}/mcp` } } }),
  ];
  const { trials } = await runCommand(createRepository(createSkillFiles('demo', cases)).dir, [...CLI, ...RUN], api.env);
  expect(trials.relay).toMatchObject({ passed: true });
  for (const { fault } of [trials.mcp, trials.silent])
    expect(fault).toMatchObject({ kind: 'network', remedy: expect.stringContaining(`localhost:${port}`) });
});

test.each([
  ['is not installed', undefined, 'apt-get install passt'],
  ['fails', 'echo "Failed to open /dev/net/tun" >&2; exit 1', 'Failed to open /dev/net/tun'],
])('a run refuses before it spends if pasta %s, and gives both remedies', async (_, script, message) => {
  const PATH = createBinDirectory('git', 'bwrap', 'unshare', 'nsenter', 'sh');
  if (script) writeFileSync(join(PATH, 'pasta'), `#!/bin/sh\n${script}`, { mode: 0o755 });
  const api = await startModel();
  const { dir } = createRepository(createSkillFiles('demo', [{ id: 'a', prompt: 'Greet', assertions: ['It greets'] }]));
  const command = [...CLI, ...RUN, '--agent-command', 'echo hello'];

  const { exitCode, record } = await runCommand(dir, command, { ...api.env, PATH });
  expect([exitCode, record.fault.kind, api.requests]).toEqual([3, 'sandbox', []]);
  expect(`${record.fault.cause} ${record.fault.remedy}`).toContain(message);
  expect(record.fault.remedy).toContain("--allow-host '*'");
  expect(await runCommand(dir, [...command, '--allow-host', '*'], { ...api.env, PATH })).toMatchObject({ exitCode: 0 });
});

test('a network is reused with its ports free and then closed, and a command is a fault if it stops', async () => {
  const sandbox = await createTestSandbox({ confined: true, allowedHosts: [] });
  const secondSandbox = await sandbox.sandboxFactory.openSandbox();
  const getPid = ({ network }) => Number(network.joinCommand.at(-1));
  // The server closes first, which would leave its port in TIME_WAIT.
  const serveOnce = `net.createServer((socket) => socket.end()).listen(7001, () => net.connect(7001).on('close', () => process.exit()).resume())`;
  const runNode = (box, script) => box.run({ argv: ['node', '-e', script], signal: createTimeoutSignal() });
  expect(await runNode(secondSandbox, serveOnce)).toMatchObject({ code: 0 });
  await secondSandbox.remove();
  const [thirdSandbox, fourthSandbox] = await Promise.all([1, 2].map(() => sandbox.sandboxFactory.openSandbox()));
  expect(getPid(thirdSandbox)).toBe(getPid(secondSandbox));
  expect(new Set([sandbox, thirdSandbox, fourthSandbox].map(getPid)).size).toBe(3);
  const listSockets = () =>
    ['tcp', 'tcp6'].map((name) => readFileSync(`/proc/${getPid(thirdSandbox)}/net/${name}`)).join();
  expect(listSockets()).not.toContain(`:${(7001).toString(16).toUpperCase()} `);
  await Promise.all([thirdSandbox.remove(), fourthSandbox.remove()]);
  await expect.poll(() => existsSync(`/proc/${getPid(secondSandbox)}`), { timeout: 20_000 }).toBe(false);

  const running = sandbox.run({ argv: ['sleep', '2'], signal: createTimeoutSignal() });
  process.kill(getPid(sandbox), 'SIGKILL');
  await expect(running).rejects.toMatchObject({ fault: { kind: 'network' } });
});
