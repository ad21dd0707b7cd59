import { mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, isAbsolute, resolve } from 'node:path';
import which from 'which';
import { UsageError } from '../../../core/errors.ts';
import { isWithin, resolveRealPath } from '../../../core/paths.ts';
import { buildMountPlan, isMounted, type MountPlan } from '../backends/backend.ts';
import { findUrlHosts, type HostPort } from '../network/hosts.ts';
import { filterEnvironment, findProxyPasswords, getHomeFiles, getMirrorUrls } from './environment.ts';
import { readMirrorSettings } from './mirrors.ts';
import { findCredentialFiles, findManagedPythons, findToolchainPaths } from './toolchains.ts';

export interface SandboxOptions {
  env: NodeJS.ProcessEnv;
  /** The checkout. */
  root: string;
  confined: boolean;
  /** Files and directories that trials may read. */
  readable: string[];
  /** The values of `allow-host`. */
  allowedHosts: string[];
  /** The port on the host's loopback that every sandbox can reach. */
  relayPort?: number;
  /** The `--env-file` paths, which are never copied into a trial unless `readable` names them. */
  envFiles?: string[];
  /** The commit that the checkout is compared with. Its ignore rules also keep files out of a trial. */
  base?: string;
  /** Commands that must work inside, wherever PATH has them. */
  programs: string[];
  /** Paths that stay out of reach wherever they are, such as eval files. */
  hidden?: string[];
  /** The same for directories that the run may yet create: those of its output and its cache. */
  written?: string[];
}

/** What every sandbox takes from this machine. */
export interface Host {
  view: MountPlan;
  env: Record<string, string>;
  path: string;
  /** By path in the sandbox's home. */
  homeFiles: Record<string, string>;
  secrets: Record<string, string>;
  /** The user's package mirrors and proxies, which trials may reach on any network. */
  mirrorHosts: HostPort[];
}

const getRealPath = (path: string) => resolveRealPath(path) ?? path;

/** `system` is what any program needs of this operating system. */
export function inspectHost(options: SandboxOptions, system: string[]): Host {
  const { env, confined, programs } = options;
  const home = env.HOME || homedir();
  // A relative entry would name the agent's own files.
  const pathEntries = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter(isAbsolute);
  const directories = [
    ...new Set([...pathEntries, ...findManagedPythons(env, home)].map((directory) => resolve(directory))),
  ];
  const findProgram = (name: string) =>
    which.sync(name, { path: directories.join(delimiter), nothrow: true }) ?? undefined;
  const { variables, paths } = filterEnvironment(env, home);
  const mirrors = readMirrorSettings(env, home, findProgram('npm'));
  const granted = resolveReadablePaths(options);
  const host = {
    env: variables,
    homeFiles: { ...getHomeFiles(home), ...mirrors.files },
    secrets: findProxyPasswords([...Object.values(variables), ...mirrors.proxies]),
    mirrorHosts: [...getMirrorUrls(variables), ...mirrors.urls].flatMap(findUrlHosts),
  };
  if (!confined) return { ...host, view: buildMountPlan([]), path: directories.join(delimiter) };

  const programPaths = programs.flatMap((name) => findProgram(name) ?? []);
  const requiredPaths = [...paths, ...mirrors.certificates];
  const view = planMounts(options, {
    home,
    system,
    dirs: directories,
    found: programPaths,
    needed: requiredPaths,
    granted,
  });
  const mountedDirectories = directories.filter(
    (directory) =>
      isMounted(view.layers, getRealPath(directory)) ||
      programPaths.some((programPath) => dirname(programPath) === directory),
  );
  return { ...host, view, path: mountedDirectories.join(delimiter) };
}

function resolveReadablePaths({ root, readable }: SandboxOptions): string[] {
  return readable.map((readablePath) => {
    const path = resolve(root, readablePath);
    if (!resolveRealPath(path))
      throw new UsageError(`readable: ${path} does not exist. Correct the path, or leave it out.`);
    if (['/', '/tmp', getRealPath(tmpdir())].includes(getRealPath(path)))
      throw new UsageError(
        `readable: ${path} holds the trials themselves. Name the files or directories that they need.`,
      );
    return path;
  });
}

type MountInputs = { home: string } & Record<'system' | 'dirs' | 'found' | 'needed' | 'granted', string[]>;

function planMounts(
  { env, root, hidden = [], written = [] }: SandboxOptions,
  { home, system, dirs: directories, found: programPaths, needed: requiredPaths, granted }: MountInputs,
) {
  // Git's directory holds every eval file, and in a job the token too.
  const hiddenPaths = ['.git', ...hidden, ...written].map((path) => resolve(root, path));
  // Service accounts have homes such as / and /usr/sbin, which hold nothing of their own.
  const isSystem = (directory: string) => /^\/(usr(\/s?bin)?)?$/.test(directory);
  const personalDirectories = [root, home, tmpdir(), env.RUNNER_TEMP ?? []]
    .flat()
    .map(getRealPath)
    .filter((directory) => !isSystem(directory));
  const tools = findToolchainPaths(directories, programPaths, {
    root: getRealPath(root),
    home: getRealPath(home),
    personal: personalDirectories,
    system: system.map(getRealPath),
  });
  const shown = [...system, ...tools, ...requiredPaths];

  // A directory can only be covered if it exists.
  for (const path of written)
    if (!resolveRealPath(path) && [...shown, ...granted].some((directory) => isWithin(path, directory)))
      mkdirSync(path, { recursive: true });
  return buildMountPlan([
    { shown: true, paths: shown },
    { shown: false, paths: [...personalDirectories, ...findCredentialFiles(['/usr', '/usr/local', ...tools])] },
    { shown: true, paths: granted },
    { shown: false, paths: hiddenPaths },
  ]);
}
