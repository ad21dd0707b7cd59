import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { createSkillPathMatcher, listProjectFiles } from '../../catalog/checkout-files.ts';
import { hashFiles } from '../../catalog/digest.ts';
import type { Case } from '../../catalog/evals/case.ts';
import type { Skill, SkillRepository } from '../../catalog/skill.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { hashJson } from '../../core/hash.ts';
import { memoize } from '../../core/memoize.ts';
import { isInside, resolveRealPath } from '../../core/paths.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { MirroredFile } from '../sandbox/checkout/mirror.ts';
import { type Checkout, CheckoutPool } from '../sandbox/checkout/pool.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

const LIMITS = { fileCount: 200_000, gigabytes: 2 };

/** The checkout that every arm of a case starts in. `digest` changes with the content of `paths`. */
export type CheckoutPlan =
  { digest: string; paths: string[]; projectFiles: Map<string, MirroredFile> } | { digest?: undefined; fault: Fault };

/** The files that a checkout of any skill may contain. */
const readProjectFiles = memoize((repository: SkillRepository, { request }: Runtime) => {
  const { root } = repository.tree;
  const envFiles = request.settings['env-file'].map((path) => resolve(request.root, path));
  const envFileStats = envFiles.flatMap((path) => statSync(path, { throwIfNoEntry: false }) ?? []);
  // The env files are also matched by path, because `root` may be an export of another commit.
  const withheldPaths = [...envFiles, request.out ?? [], request.cacheDir ?? []]
    .flat()
    .map((path) => relative(resolveRealPath(request.root) ?? request.root, resolveRealPath(path) ?? path));
  const files = new Map<string, MirroredFile>();
  let totalBytes = 0;
  for (const path of listProjectFiles(repository, request.env)) {
    const source = `${root}/${path}`;
    const stats = lstatSync(source, { throwIfNoEntry: false });
    if (!stats || !(stats.isFile() || stats.isSymbolicLink())) continue;
    if (withheldPaths.some((withheldPath) => isInside(path, withheldPath))) continue;
    if (envFileStats.some(({ dev, ino }) => dev === stats.dev && ino === stats.ino)) continue;
    // Git does not store the write permission, so a trial must not depend on it.
    const mode = stats.isFile() && !(stats.mode & 0o200) ? stats.mode | 0o200 : undefined;
    files.set(path, { source, isLink: stats.isSymbolicLink(), mode });
    totalBytes += stats.size;
    if (files.size > LIMITS.fileCount || totalBytes > LIMITS.gigabytes * 2 ** 30) {
      throw new FaultError({
        kind: 'evals',
        cause: `The tracked files exceed the limit of "workspace: repository" (${LIMITS.fileCount} files or ${LIMITS.gigabytes} GB).`,
        remedy: 'Use a sparse checkout, or list the directories that the case needs under "files".',
      });
    }
  }
  return files;
});

const planSkillCheckout = memoize((skill: Skill, runtime: Runtime): CheckoutPlan => {
  try {
    const repository = skill.getRepository();
    const projectFiles = readProjectFiles(repository, runtime);
    const isSkillPath = createSkillPathMatcher(skill);
    const files = [...projectFiles].filter(([path]) => !isSkillPath(path));
    const regularFiles = files.flatMap(([path, { isLink }]) => (isLink ? [] : { from: path, to: path }));
    const links = files.flatMap(([path, { isLink, source }]) => (isLink ? [[path, readlinkSync(source)]] : []));
    const digest = hashJson([hashFiles(repository.tree.root, regularFiles), links]);
    return { digest, paths: files.map(([path]) => path), projectFiles };
  } catch (error) {
    if (error instanceof FaultError) return { fault: error.fault };
    throw error;
  }
});

/** Undefined unless `evalCase` has `workspace: repository`. `skill` is the selected skill, and not its base revision. */
export function planCheckout(runtime: Runtime, skill: Skill, evalCase: Case): CheckoutPlan | undefined {
  return evalCase.workspace === 'repository' ? planSkillCheckout(skill, runtime) : undefined;
}

const getPools = memoize((_runtime: Runtime) => new Map<Map<string, MirroredFile>, CheckoutPool>());

/** Puts the checkout of `plan`, if there is one, into the empty workspace of `sandbox`. */
export async function attachCheckout(
  runtime: Runtime,
  sandbox: Sandbox,
  plan: CheckoutPlan | undefined,
): Promise<Checkout | undefined> {
  if (!plan) return undefined;
  if ('fault' in plan) throw new FaultError(plan.fault);
  const pools = getPools(runtime);
  const pool =
    pools.get(plan.projectFiles) ??
    runtime.resources.use(new CheckoutPool(plan.projectFiles, runtime.request.env.PATH));
  pools.set(plan.projectFiles, pool);
  return pool.attach(sandbox, plan.paths);
}
