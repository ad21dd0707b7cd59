import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import which from 'which';
import * as z from 'zod';
import type { Skill } from '../../catalog/skill.ts';
import { FaultError } from '../../core/errors.ts';
import { TEST_FILE } from '../../execution/test-runners/parse-output.ts';
import type { Settings } from '../../settings/schema.ts';
import { getSkillSettings } from '../../settings/schema.ts';

/** How to run one project's reference tests. `cwd` is relative to the skill's directory. */
export interface TestSuite {
  cwd: string;
  install?: string;
  test: string;
}

interface Project {
  manifest: string;
  /** The paths of its files, relative to its manifest. */
  files: string[];
  readText(path: string): string;
  hasProgram(program: string): boolean;
}

const INSTALLED_PACKAGES = /(^|\/)(node_modules|\.?venv|__pycache__|\.pytest_cache)(\/|$)/;
const LOCK_FILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|bun\.lockb?|yarn\.lock|pnpm-lock\.yaml|(uv|poetry|pdm)\.lock)$/;

const getAssets = (skill: Skill) =>
  skill.files.filter(({ to }) => to.startsWith('assets/') && !INSTALLED_PACKAGES.test(to));

/** The skill's files without lock files and installed packages, because a user's agent also gets the latest versions. */
export const getUnpinnedFiles = (skill: Skill) =>
  skill.files.filter(({ to }) => !INSTALLED_PACKAGES.test(to) && !LOCK_FILE.test(to));

/** Whether `assets/` contains a test file or a manifest, even if no test command can be detected. */
export const hasReferenceTests = (skill: Skill, settings: Settings) =>
  Boolean(getSkillSettings(settings, skill).verify) ||
  getAssets(skill).some(({ to }) => TEST_FILE.test(to) || Object.hasOwn(SUITE_DETECTORS, posix.basename(to)));

const packageSchema = z.looseObject({
  scripts: z.looseObject({ test: z.string().optional() }).optional(),
  packageManager: z.string().optional(),
});

function detectNodeSuite({ manifest, files, readText }: Project): Omit<TestSuite, 'cwd'> | undefined {
  const { scripts, packageManager = '', ...otherFields } = packageSchema.parse(JSON.parse(manifest));
  const script = scripts?.test?.includes('no test specified') ? undefined : scripts?.test;
  const testFiles = files.filter((path) => TEST_FILE.test(path) && /\.[cm]?[jt]sx?$/.test(path));
  if (!script && testFiles.length === 0) return undefined;

  const importsModule = (module: string) =>
    testFiles.some((path) => new RegExp(`['"]${module}['"]`).test(readText(path)));
  const usesBun = /^bun\b/.test(script ?? '') || packageManager.startsWith('bun') || importsModule('bun:test');
  const dependencyKeys = ['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies', 'workspaces'];
  const hasPackages = dependencyKeys.some((key) => Object.keys(otherFields[key] ?? {}).length > 0);
  const install = hasPackages ? (usesBun ? 'bun install' : 'npm install --no-audit --no-fund') : undefined;
  if (usesBun) return { install, test: script ? 'bun run test' : 'bun test' };
  if (script) return { install, test: 'npm test' };
  return { install, test: importsModule('vitest') ? 'npx --yes vitest run' : 'node --test' };
}

const requirementsSchema = z.array(z.unknown()).default([]);
const groupsSchema = z.record(z.string(), requirementsSchema).default({});
const pyprojectSchema = z.object({
  project: z.object({ dependencies: requirementsSchema, 'optional-dependencies': groupsSchema }).prefault({}),
  'dependency-groups': groupsSchema,
  tool: z.object({ uv: z.object({ 'dev-dependencies': requirementsSchema }).prefault({}) }).prefault({}),
});

function detectPythonSuite({ manifest, files, readText, hasProgram }: Project): Omit<TestSuite, 'cwd'> | undefined {
  const { project, tool, 'dependency-groups': dependencyGroups } = pyprojectSchema.parse(parseToml(manifest));
  const testFiles = files.filter((path) => TEST_FILE.test(path) && path.endsWith('.py'));
  if (testFiles.length === 0) return undefined;

  const optionalRequirements = [...Object.values(project['optional-dependencies']), ...Object.values(dependencyGroups)];
  const packages = [project.dependencies, tool.uv['dev-dependencies'], ...optionalRequirements].flat().map(String);
  if (packages.length > 0) {
    const declaresPytest = packages.some((requirement) => /^pytest\b/i.test(requirement));
    const test = `uv run --no-sync ${declaresPytest ? '' : '--with pytest '}pytest`;
    return { install: 'uv sync --all-extras --all-groups', test };
  }
  // unittest finds only classes in test*.py beside it, and silently skips other tests.
  const isUnittest = (path: string) =>
    /^test[^/]*\.py$/.test(path) &&
    /\bTestCase\b/.test(readText(path)) &&
    !/\bpytest\b|^(async )?def test/m.test(readText(path));
  if (testFiles.every(isUnittest) && !files.some((path) => path.startsWith('src/')))
    return { test: 'python3 -m unittest' };
  return { test: `uv run ${hasProgram('pytest') ? '' : '--with pytest '}pytest` };
}

const SUITE_DETECTORS: Record<string, typeof detectNodeSuite> = {
  'package.json': detectNodeSuite,
  'pyproject.toml': detectPythonSuite,
};

/** A suite for each outermost manifest in `assets/` that has tests, or for each command of its `verify` setting. */
export function findSuites(
  root: string,
  skill: Skill,
  { env, settings }: { env: NodeJS.ProcessEnv; settings: Settings },
): TestSuite[] {
  const configuredCommands = getSkillSettings(settings, skill).verify ?? [];
  const assets = new Map(getAssets(skill).map(({ from, to }) => [to, from]));
  if (configuredCommands.length > 0)
    return configuredCommands.map((test) => ({ cwd: assets.size > 0 ? 'assets' : '.', test }));

  const readText = (path: string) => new TextDecoder().decode(readFileSync(join(root, assets.get(path) ?? path)));
  const hasProgram = (program: string) => which.sync(program, { path: env.PATH, nothrow: true }) !== null;
  const paths = [...assets.keys()].sort((a, b) => a.split('/').length - b.split('/').length || (a < b ? -1 : 1));
  return Object.entries(SUITE_DETECTORS).flatMap(([name, detectSuite]) => {
    const suites: TestSuite[] = [];
    for (const manifest of paths.filter((path) => posix.basename(path) === name)) {
      // A manifest inside another project is a workspace member or a fixture.
      if (suites.some(({ cwd }) => manifest.startsWith(`${cwd}/`))) continue;
      const cwd = posix.dirname(manifest);
      const files = paths.filter((path) => path.startsWith(`${cwd}/`)).map((path) => path.slice(cwd.length + 1));
      try {
        const suite = detectSuite({
          manifest: readText(manifest),
          files,
          readText: (path) => readText(`${cwd}/${path}`),
          hasProgram,
        });
        if (suite) suites.push({ cwd, ...suite });
      } catch (error) {
        const detail = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message.split('\n')[0];
        const cause = `${assets.get(manifest)} cannot be read (${detail}).`;
        throw new FaultError({ kind: 'setup', cause, remedy: 'Correct it.' });
      }
    }
    return suites;
  });
}
