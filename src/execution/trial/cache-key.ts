import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import which from 'which';
import { getDependencies, getListing, splitWords } from '../../catalog/dependency-set.ts';
import { describeHostPath, hashFiles } from '../../catalog/digest.ts';
import { type Case, getAssertionCommands, getAssertionPaths } from '../../catalog/evals/case.ts';
import type { Installation, SkillInstallation } from '../../catalog/installation.ts';
import { describePlugin } from '../../catalog/plugin.ts';
import type { Skill } from '../../catalog/skill.ts';
import { hashJson } from '../../core/hash.ts';
import { memoize } from '../../core/memoize.ts';
import { resolveRealPath } from '../../core/paths.ts';
import { isExcluded } from '../../record/evidence-limits.ts';
import { getApiHost, type Runtime } from '../runtime/runtime.ts';
import { filterEnvironment } from '../sandbox/host/environment.ts';
import { findJudgedPaths } from './checkout-inputs.ts';
import type { TrialSpec } from './trial.ts';

/** Increment it when skillgate changes how it runs a trial. */
const TRIAL_FORMAT = 3;

const getHostDigests = memoize((_runtime: Runtime) => new Map<string, string>());

function getHostDigest(runtime: Runtime, path: string): string {
  const { root, settings, out, cacheDir } = runtime.request;
  const digests = getHostDigests(runtime);
  const listExcludedPaths = () =>
    [out ?? [], cacheDir ?? [], settings['env-file']]
      .flat()
      .flatMap((excludedPath) => resolveRealPath(resolve(root, excludedPath)) ?? []);
  const digest = digests.get(path) ?? hashJson(describeHostPath(path, listExcludedPaths()));
  digests.set(path, digest);
  return digest;
}

/** A larger program is a compiled one, whose size identifies its version without a read. */
const MAX_SCRIPT_BYTES = 2 ** 22;

/** A command agent has no version: its command and its program stand for one. Its scripts are dependencies. */
export function hashAgentCommand(runtime: Runtime): string {
  const { env, settings } = runtime.request;
  const command = settings['agent-command'] ?? '';
  const program = splitWords(command).find((word) => !word.includes('='));
  const path = program && which.sync(program, { path: env.PATH ?? '/usr/bin', nothrow: true });
  if (!path) return hashJson([command]);
  const { size } = statSync(path);
  return hashJson([command, size > MAX_SCRIPT_BYTES ? size : getHostDigest(runtime, path)]);
}

/** The platform, and the inherited variables that select a locale or a toolchain. Paths and URLs vary by machine. */
const getPlatformDigest = memoize(({ request }: Runtime) => {
  const variables = Object.entries(filterEnvironment(request.env, '/').variables);
  const portable = variables.filter(([name, value]) => !/proxy/i.test(name) && !/^\/|:\/\//.test(value));
  return hashJson([process.platform, process.arch, portable.sort()]);
});

/** A trigger trial ends when a skill is loaded, so only the listing of each skill affects it. */
const hashInstallation = memoize(({ subject, target, siblings, plugins, tools }: Installation, isTrigger: boolean) => {
  const { root } = subject.getRepository().tree;
  const describeSkill = ({ skill, directory, membership, files }: SkillInstallation) => [
    [directory, membership?.plugin.name, membership?.path],
    isTrigger ? getListing(skill) : hashFiles(root, files),
  ];
  return hashJson([
    target && [describeSkill(target), isTrigger && target.skill.frontmatter],
    siblings.map(describeSkill),
    plugins.map(({ plugin, files }) => [describePlugin(plugin), hashFiles(root, files)]),
    tools,
  ]);
});

/** The fields of a case that only label or grade a trial, or that the key covers otherwise. Any other field counts. */
const NON_KEY_FIELDS = new Set(
  'name source expectedOutput skipped draft assertions judgeNotes shouldTrigger load secrets files test gradingFiles expectedSibling'.split(
    ' ',
  ),
);

function describeCase(root: string, evalCase: Case): unknown[] {
  return [
    Object.entries(evalCase)
      .filter(([field, value]) => !NON_KEY_FIELDS.has(field) && value !== undefined)
      .sort(([a], [b]) => (a < b ? -1 : 1)),
    hashFiles(root, evalCase.files),
    evalCase.kind === 'build' && { ...evalCase.test, files: hashFiles(root, evalCase.test.files) },
    ...(evalCase.kind === 'answer' && evalCase.gradingFiles ? [hashFiles(root, evalCase.gradingFiles)] : []),
  ];
}

const getSharedDigests = memoize((_runtime: Runtime) => new Map<string, string>());

/** The dependencies that are neither installed nor inputs. Every arm reads them from the run's own checkout. */
function describeEnvironment(runtime: Runtime, skill: Skill, evalCase: Case): unknown[] {
  const { selection, settings } = runtime.request;
  if (!selection) throw new Error('computeTrialKey requires runtime.request.selection');
  const dependencies = getDependencies(selection.tree, settings, skill, [evalCase]);
  const sharedDigests = getSharedDigests(runtime);
  const globs = JSON.stringify(dependencies.sharedGlobs);
  if (!sharedDigests.has(globs)) {
    const files = dependencies.sharedFiles.map((path) => ({ from: path, to: path }));
    sharedDigests.set(globs, hashFiles(selection.tree.root, files));
  }
  return [sharedDigests.get(globs), dependencies.hostPaths.map((path) => getHostDigest(runtime, path))];
}

/** The model keys salt the values, so that a reader of the cache who lacks them cannot test guesses at a secret. */
function describeSecrets({ credentials }: Runtime, secrets: Record<string, string>): unknown[] {
  const entries = Object.entries(secrets).sort();
  const salt = credentials.providers.flatMap(({ keyNames }) => keyNames.map((name) => credentials.env[name]));
  return entries.length > 0 ? [entries, salt] : [];
}

const getTargetHost = memoize(({ agent }: TrialSpec['target'], runtime: Runtime) =>
  getApiHost(runtime, agent.provider),
);

/** A hash of all that affects a trial, and of nothing that only grades it. */
export function computeTrialKey(runtime: Runtime, skill: Skill, spec: TrialSpec, agentDigest: string): string {
  const { case: evalCase, target, installed, installation, root, grant } = spec;
  const { settings } = spec;
  return hashJson([
    TRIAL_FORMAT,
    [skill.path, describeCase(root, evalCase), describeEnvironment(runtime, skill, evalCase)],
    spec.checkout?.digest && [spec.checkout.digest, findJudgedPaths(evalCase, spec.checkout.paths)],
    hashInstallation(installation, evalCase.kind === 'trigger'),
    evalCase.kind !== 'trigger' && [
      installed && evalCase.load,
      getAssertionCommands(evalCase),
      getAssertionPaths(evalCase).filter(isExcluded),
    ],
    [target.info, agentDigest, getTargetHost(target, runtime), getPlatformDigest(runtime)],
    [settings.timeout, settings['max-trial-cost'], settings['no-sandbox'], settings['allow-host'].toSorted()],
    [describeSecrets(runtime, grant.secrets), grant.providers.map(({ name }) => name)],
  ]);
}
