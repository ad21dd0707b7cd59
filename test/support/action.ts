import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { ALLOWED_HOSTS, createCleanEnvironment, hasSandbox, projectRoot } from './cli.ts';
import { createTemporaryDirectory, writeFiles } from './repository.ts';

/** The Node.js binary that runs the Action. .ci/run sets it to the version in `runs.using` of action.yml. */
export const actionNodePath = process.env.SKILLGATE_TEST_ACTION_NODE ?? process.execPath;

export const manifest = parse(readFileSync(join(projectRoot, 'action.yml'), 'utf8'));

// An event is `{ name, sha, ref, payload }`. The test's repository acts as the remote.
const createMainBranchEvent = (repo, name, payload = {}) => ({
  name,
  sha: repo.git('rev-parse', 'main'),
  ref: 'refs/heads/main',
  payload,
});

/** Commits `files` to a pull request's branch, which starts from main, and makes GitHub's test merge of it. */
export function createPullRequestEvent(repo, files, { number = 1, fork = false, author = 'someone' } = {}) {
  const branch = `pull-${number}`;
  const isNew = !repo.git('branch', '--list', branch);
  repo.git('switch', ...(isNew ? ['--create', branch, 'main'] : [branch]));
  const [head, base] = [repo.commit(files), repo.git('rev-parse', 'main')];
  repo.git('switch', '--detach', 'main');
  repo.git('merge', '--no-ff', '--no-edit', head);
  const [sha, ref] = [repo.git('rev-parse', 'HEAD'), `refs/pull/${number}/merge`];
  repo.git('update-ref', ref, sha);
  repo.git('switch', 'main');
  const pull_request = {
    number,
    user: { login: author },
    head: { sha: head, ref: branch, repo: { full_name: fork ? 'someone/skills' : 'acme/skills' } },
    base: { sha: base, ref: 'main' },
  };
  const payload = { action: isNew ? 'opened' : 'synchronize', number, pull_request };
  return { name: 'pull_request', sha, ref, payload, pull: { number, head, base } };
}

export function createMergeGroupEvent(repo, files) {
  const { sha, ref, pull } = createPullRequestEvent(repo, files, { number: 999 });
  return { name: 'merge_group', sha, ref, payload: { merge_group: { base_sha: pull.base, head_sha: sha } } };
}

/** Commits `files` to main. */
export function createPushEvent(repo, files, { before = repo.git('rev-parse', 'main') } = {}) {
  return createMainBranchEvent(repo, 'push', { before, after: repo.commit(files), ref: 'refs/heads/main' });
}

export const createScheduleEvent = (repo) => createMainBranchEvent(repo, 'schedule', { schedule: '17 6 * * 1' });
export const createDispatchEvent = (repo, inputs = {}) =>
  createMainBranchEvent(repo, 'workflow_dispatch', { inputs, ref: 'refs/heads/main' });

/** Creates the default checkout of actions/checkout: depth 1, with a detached HEAD. */
export function checkOut(repo, sha) {
  const dir = createTemporaryDirectory();
  const env = { PATH: process.env.PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args) => execFileSync('git', args, { cwd: dir, env, stdio: 'pipe' });
  git('init', '--quiet');
  git('remote', 'add', 'origin', `file://${repo.dir}`);
  git('fetch', '--quiet', '--depth=1', 'origin', sha);
  git('checkout', '--quiet', '--detach', sha);
  return dir;
}

const unescapeCommandData = (text) => text.replace(/%(0A|0D|3A|2C|25)/g, decodeURIComponent);

/** Parses the workflow commands that a runner would execute from `log`. */
function parseWorkflowCommands(log) {
  return [...log.matchAll(/^\s*::([\w-]+) ?(.*?)::(.*)$/gm)].map(([, command, properties, message]) => ({
    command,
    ...Object.fromEntries(
      [...properties.matchAll(/(\w+)=([^,]*)/g)].map(([, key, value]) => [key, unescapeCommandData(value)]),
    ),
    message: unescapeCommandData(message),
  }));
}

let lastRunId = 100;

/**
 * Starts the built Action as a runner would, in a new depth-1 checkout of the event's commit unless `workspace` names
 * one. `github` is the fake GitHub and `model` the scripted model, whose key becomes the input. Without `github` there is
 * no token. `subprocess` can be signalled, and `done` resolves to the job's exit code, log and outputs.
 */
export function startAction(
  repo,
  event,
  { github, model, inputs = {}, env = {}, runId = ++lastRunId, workspace } = {},
) {
  const temporaryDirectory = createTemporaryDirectory();
  const payload = {
    ...event.payload,
    repository: { full_name: 'acme/skills', default_branch: 'main', pushed_at: event.pushedAt },
  };
  writeFiles(temporaryDirectory, { 'event.json': payload, output: '', summary: '' });
  if (event.pull && !event.known) github?.addPull(event.pull);
  // Running an older event again must not make its commit the pull request's head again.
  event.known ||= Boolean(github);

  const inputValues = {
    'github-token': github?.token,
    'anthropic-api-key': model?.env.ANTHROPIC_API_KEY,
    ...(hasSandbox ? { 'allow-host': ALLOWED_HOSTS.join() } : { 'no-sandbox': true }),
    ...inputs,
  };
  const unknownInput = Object.keys(inputValues).find((name) => !(name in manifest.inputs));
  if (unknownInput) throw new Error(`action.yml has no input ${unknownInput}`);
  const variables = Object.keys(manifest.inputs).map((name) => [
    `INPUT_${name.toUpperCase()}`,
    String(inputValues[name] ?? (name === 'mode' ? manifest.inputs.mode.default : '')),
  ]);
  const cwd = workspace ?? checkOut(repo, event.sha);
  // A port that nothing listens on, so that no request can leave this machine.
  const unreachableUrl = 'http://127.0.0.1:1';
  const subprocess = execa(actionNodePath, [join(projectRoot, '.build', manifest.runs.main)], {
    cwd,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    all: true,
    env: createCleanEnvironment({
      ...Object.fromEntries(variables),
      CI: 'true',
      GITHUB_ACTIONS: 'true',
      GITHUB_EVENT_NAME: event.name,
      GITHUB_EVENT_PATH: join(temporaryDirectory, 'event.json'),
      GITHUB_SHA: event.sha,
      GITHUB_REF: event.ref,
      GITHUB_REPOSITORY: 'acme/skills',
      GITHUB_RUN_ID: String(runId),
      GITHUB_RUN_ATTEMPT: '1',
      GITHUB_WORKFLOW_REF: `acme/skills/.github/workflows/skills.yml@${event.ref}`,
      GITHUB_WORKSPACE: cwd,
      GITHUB_SERVER_URL: 'https://github.invalid',
      GITHUB_API_URL: github?.url ?? unreachableUrl,
      GITHUB_OUTPUT: join(temporaryDirectory, 'output'),
      GITHUB_STEP_SUMMARY: join(temporaryDirectory, 'summary'),
      RUNNER_TEMP: temporaryDirectory,
      ANTHROPIC_BASE_URL: model?.env.ANTHROPIC_BASE_URL ?? unreachableUrl,
      ...env,
    }),
  });

  const done = subprocess.then(({ exitCode, all: log }) => {
    const outputEntries = readFileSync(join(temporaryDirectory, 'output'), 'utf8').matchAll(
      /^([\w-]+)<<(\S+)\n(.*?)\n\2$/gms,
    );
    const outputs = Object.fromEntries([...outputEntries].map(([, name, , value]) => [name, value]));
    const commands = parseWorkflowCommands(log);
    return {
      exitCode,
      log,
      outputs,
      commands,
      /** Each has `command` (its level), `message`, and perhaps `file`, `line` and `title`. */
      annotations: commands.filter(({ command }) => ['error', 'warning', 'notice'].includes(command)),
      summary: readFileSync(join(temporaryDirectory, 'summary'), 'utf8'),
      record: existsSync(outputs.record ?? '') ? JSON.parse(readFileSync(outputs.record, 'utf8')) : undefined,
      workspace: cwd,
    };
  });
  return { subprocess, done };
}

/** Runs the built Action until it exits. */
export const runAction = (repo, event, options) => startAction(repo, event, options).done;
