import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Creates a temporary directory that is removed when the test ends. */
export function createTemporaryDirectory() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'skillgate-test-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Writes `{ path: content }` under `dir`: objects as JSON, and null deletes. */
export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    const target = join(dir, path);
    if (content === null) {
      rmSync(target, { recursive: true, force: true });
      continue;
    }
    mkdirSync(dirname(target), { recursive: true });
    const raw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(target, raw ? content : JSON.stringify(content, null, 2));
  }
}

const GIT_CONFIG = ['user.name=test', 'user.email=test@example.invalid', 'maintenance.auto=false'];

/** Creates a git repository on `main`, with `files` as its first commit. */
export function createRepository(files = {}) {
  const dir = createTemporaryDirectory();
  const env = { PATH: process.env.PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: '1' };
  const configFlags = GIT_CONFIG.flatMap((entry) => ['-c', entry]);
  const git = (...args) =>
    execFileSync('git', [...configFlags, ...args], { cwd: dir, env, stdio: 'pipe' })
      .toString()
      .trim();
  const write = (changedFiles) => writeFiles(dir, changedFiles);
  const commit = (changedFiles = {}) => {
    write(changedFiles);
    git('add', '--all');
    git('commit', '--quiet', '--allow-empty', '--message', 'change');
    return git('rev-parse', 'HEAD');
  };
  git('init', '--quiet', '--initial-branch', 'main');
  commit(files);
  return { dir, git, write, commit };
}

/** The files of `skills/<name>`, with `evals` as its native eval file. */
export function createSkillFiles(name, evals, body = `Instructions of ${name}.`) {
  return {
    [`skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Use for ${name} tasks.\n---\n\n${body}\n`,
    ...(evals && { [`skills/${name}/evals/evals.json`]: { skill_name: name, evals } }),
  };
}
