import { globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { runGit } from '../../catalog/git/git.ts';
import template from './workflow.yml' with { type: 'text' };

const COMMON_BRANCH_NAMES = ['main', 'master', 'trunk'];
const REF_PREFIXES = ['refs/remotes/origin/', 'refs/heads/'];

/** The default branch of origin, or else an existing branch with a common name, or else the current branch. */
async function findDefaultBranch(root: string): Promise<string> {
  const queryGit = (...args: string[]) => runGit(root, args).catch(() => '');
  const commonRefs = REF_PREFIXES.flatMap((prefix) => COMMON_BRANCH_NAMES.map((name) => prefix + name));
  const [originRef, refList, currentRef] = await Promise.all([
    queryGit('symbolic-ref', 'refs/remotes/origin/HEAD'),
    queryGit('for-each-ref', '--format=%(refname)', ...commonRefs),
    queryGit('symbolic-ref', 'HEAD'),
  ]);
  const existingRefs = refList.split('\n');
  const ref = originRef || commonRefs.find((candidate) => existingRefs.includes(candidate)) || currentRef;
  return ref.trim().replace(/^refs\/(remotes\/origin|heads)\//, '') || 'main';
}

/** The path of the workflow that already runs skillgate, if there is one. */
export function findExistingWorkflow(root: string): string | undefined {
  const paths = globSync('.github/workflows/*.{yml,yaml}', { cwd: root })
    .filter((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile())
    .sort();
  return paths.find((path) => /^[\s-]*uses:[^#\n]*skillgate/m.test(readFileSync(join(root, path), 'utf8')));
}

/** The workflow for the repository at `root`. It sets the input `fail-on` only if `failOn` is given. */
export async function renderWorkflow(root: string, failOn?: string[]): Promise<string> {
  const branch = await findDefaultBranch(root);
  const isPlainScalar = /^[a-z][\w./-]*$/i.test(branch) && !/^(true|false|null)$/i.test(branch);
  // GitHub reads a branch filter as a pattern.
  const branchFilter = isPlainScalar ? branch : JSON.stringify(branch.replace(/[+!]/g, '\\$&'));
  const inputs = failOn ? `    with:\n      fail-on: ${failOn.join(', ')}\n` : '';
  return template
    .replace('branches: [main]', () => `branches: [${branchFilter}]`)
    .replace(/^ +uses: .*\n/m, (usesLine) => usesLine + inputs);
}
