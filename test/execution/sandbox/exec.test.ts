import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { hasSandbox } from '../../support/cli.ts';
import { createSleepCommand, createTestSandbox, createTimeoutSignal } from '../../support/sandbox.ts';

const detach = (sleep, options = '') =>
  `node -e "require('child_process').spawn('sh', ['-c', 'exec ${sleep}'], { detached: true, stdio: 'inherit', ${options} }).unref()"`;

describe.each([...new Set([hasSandbox, false])])('a box (confined: %s)', (confined) => {
  const open = (options) => createTestSandbox({ confined, ...options });

  it('passes input, output and the exit code', async () => {
    const exit = await (await open()).sh('cat /dev/stdin; echo é >&2; exit 7', { input: 'x'.repeat(500_000) });
    expect(exit).toEqual({ ended: 'exited', code: 7, stdout: 'x'.repeat(500_000), stderr: 'é\n' });
  });

  it('lets a script write to /dev/stdout and /dev/stderr', async () => {
    const exit = await (await open()).sh('echo a > /dev/stdout; echo b > /dev/stderr; echo c | tee /dev/stderr');
    expect(exit).toMatchObject({ code: 0, stdout: 'a\nc\n', stderr: 'b\nc\n' });
  });

  it('answers 127 for a program that is not there', async () => {
    expect(await (await open()).run({ argv: ['no-such-program'], signal: createTimeoutSignal() })).toMatchObject({
      code: 127,
    });
  });

  it('holds no variable that is not on its list', async () => {
    const env = { ANTHROPIC_API_KEY: 'CANARY', GITHUB_TOKEN: 'CANARY', npm_config__auth: 'CANARY', TZ: 'Asia/Tokyo' };
    const seen = await (await open({ env })).output('env');
    expect(seen).toContain('TZ=Asia/Tokyo');
    expect(seen).not.toContain('CANARY');
  });

  it('can commit with git', async () => {
    expect(
      await (await open()).output('git init -qb main && git commit -qm one --allow-empty && git log --format=%s'),
    ).toBe('one');
  });

  it('ends the children that a command leaves, detached ones too', async () => {
    const { sleep, left } = createSleepCommand();
    const exit = await (await open()).sh(`${sleep} & (nohup ${sleep} &); ${detach(sleep)}; echo done`);
    expect(exit).toMatchObject({ ended: 'exited', stdout: 'done\n' });
    expect(left()).toBe(0);
  });

  it('stops a hang that ignores polite signals, with all that it started', async () => {
    const { sleep, left } = createSleepCommand();
    const stop = new AbortController();
    const running = (await open()).sh(`trap '' TERM INT HUP; ${detach(sleep)}; env -i ${sleep} & ${sleep}`, {
      signal: stop.signal,
    });
    await expect.poll(left, { timeout: 30_000 }).toBe(3);
    stop.abort();
    expect(await running).toMatchObject({ ended: 'stopped' });
    expect(left()).toBe(0);
  });

  it('leaves nothing running, however early it is stopped', async () => {
    const { sleep, left } = createSleepCommand();
    const sandbox = await open();
    for (let ms = 0; ms < 30; ms++)
      expect(await sandbox.sh(sleep, { signal: createTimeoutSignal(ms) })).toMatchObject({ ended: 'stopped' });
    expect(left()).toBe(0);
  });

  it.each([
    ['stdout', 'yes', {}],
    ['stderr', 'yes >&2', {}],
    ['lines', 'yes', { onLine() {} }],
    ['one endless line', 'cat /dev/zero', { onLine() {} }],
  ])('stops a flood of %s', async (_, script, launch) => {
    const { ended, stdout, stderr } = await (await open()).sh(script, launch);
    expect(ended).toBe('flooded');
    expect(stdout.length + stderr.length).toBeLessThan(1_100_000);
  });

  it('is removed whatever was left in it', async () => {
    const sandbox = await open();
    await sandbox.sh(
      'mkdir -p closed/in; chmod 0 closed/in closed; d=$(printf %0200d 0); for i in $(seq 30); do mkdir $d; cd -P $d; done',
    );
    await sandbox.remove();
    expect(existsSync(sandbox.host.home)).toBe(false);
  });
});
