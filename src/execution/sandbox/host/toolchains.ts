import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin, listDirectory, resolveRealPath } from '../../../core/paths.ts';

/**
 * What programs need from beside their `bin` or `shims` directory, by a path that marks the kind of installation.
 * A prefix is never shown whole: `etc`, `credentials.toml` and the like stay out because nothing names them.
 */
const LAYOUTS: Record<string, string[]> = {
  bin: ['bin', 'lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'],
  'conda-meta': ['conda-meta', 'ssl', 'x86_64-conda-linux-gnu', 'aarch64-conda-linux-gnu', 'go'],
  Cellar: ['Cellar', 'opt', 'etc/openssl@3', 'etc/ca-certificates'],
  'pkg/tool': ['pkg', 'src', 'VERSION', 'go.env'],
  'lib/modules': ['conf', 'release'],
  shims: ['libexec', 'versions', 'version', 'installs', 'plugins', 'pyenv.d', 'rbenv.d', 'nodenv.d'],
  'tools/image': ['tools', 'layout.v3', 'layout.v4'],
};

/** Directories in which a version manager keeps whole prefixes, with how deep they lie. */
const NESTED_PREFIXES: Record<string, number> = { versions: 1, installs: 2, tools: 3 };

/** Where registry credentials may lie in a prefix that is shown whole. */
const CREDENTIALS = [
  'etc/npmrc',
  'etc/pip.conf',
  'pip.conf',
  '.npmrc',
  '.condarc',
  '.netrc',
  '.env',
  'credentials',
  'credentials.toml',
];

function isExecutable(path: string): boolean {
  const realPath = resolveRealPath(path);
  return realPath !== undefined && (statSync(realPath).mode & 0o111) !== 0;
}

export interface HostEnvironment {
  /** The checkout. */
  root: string;
  home: string;
  /** Directories that hold the user's own things, those two included. None is ever shown as a toolchain. */
  personal: string[];
  /** Shown already. */
  system: string[];
}

/** The `bin` directories of the Pythons that uv installed. It finds them in the user's home, and a sandbox on its PATH. */
export function findManagedPythons(env: NodeJS.ProcessEnv, home: string): string[] {
  const directory = env.UV_PYTHON_INSTALL_DIR || join(env.XDG_DATA_HOME || join(home, '.local/share'), 'uv/python');
  return listDirectory(directory)
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'))
    .map(({ name }) => resolve(directory, name, 'bin'))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

/** The paths that make the programs in `dirs` work, and the given `programs` wherever they lie. */
export function findToolchainPaths(
  directories: string[],
  programs: string[],
  { root, home, personal, system }: HostEnvironment,
): string[] {
  const paths = new Set<string>();
  const visited = new Set<string>();
  const containsPersonalDirectory = (directory: string) =>
    personal.some((personalDirectory) => isWithin(personalDirectory, directory));
  // A checkout that is the home directory, or holds it, also holds the user's toolchains.
  const isInCheckout = (path: string) => isWithin(path, root) && !(isWithin(home, root) && isWithin(path, home));
  const isInSystem = (path: string) =>
    system.some(
      (directory) =>
        isWithin(path, directory) &&
        !personal.some(
          (personalDirectory) =>
            personalDirectory !== directory &&
            isWithin(personalDirectory, directory) &&
            isWithin(path, personalDirectory),
        ),
    );

  /** Shows the installation that the real directory `dir` is part of. False where it is none, or may not be shown. */
  function addInstallation(directory: string): boolean {
    const modules = /^.*?\/node_modules(?=\/|$)/.exec(directory)?.[0];
    if (modules && !containsPersonalDirectory(modules)) return Boolean(paths.add(modules));
    const prefix = dirname(directory);
    if (!['bin', 'sbin', 'shims'].includes(basename(directory)) || containsPersonalDirectory(directory)) return false;
    const hasEntry = (name: string) => existsSync(join(prefix, name));
    if (
      isInCheckout(directory) &&
      (prefix === root || !(hasEntry('pyvenv.cfg') || hasEntry('conda-meta') || hasEntry('include/node')))
    )
      return false;
    if (visited.has(directory)) return true;
    paths.add(directory);
    followLinks(directory);
    if (personal.includes(prefix)) return true;
    // ~/.local/share holds every application's data, keyrings included.
    const parts =
      basename(prefix) === '.local'
        ? ['lib']
        : Object.entries(LAYOUTS).flatMap(([mark, names]) => (hasEntry(mark) ? names : []));
    for (const part of parts) {
      const realPath = resolveRealPath(join(prefix, part));
      if (
        realPath &&
        (isWithin(realPath, prefix) || !containsPersonalDirectory(realPath)) &&
        isInCheckout(realPath) === isInCheckout(directory)
      )
        paths.add(join(prefix, part));
    }
    return true;
  }

  function addProgram(path: string, isRequired = false): void {
    const realPath = resolveRealPath(path);
    if (!realPath || !statSync(realPath).isFile()) return;
    if (isInSystem(realPath)) return void (isInSystem(path) || paths.add(path));
    const directory = dirname(realPath);
    const installed = addInstallation(directory);
    if (!installed && isInCheckout(realPath) && !isRequired) return;
    paths.add(path);
    if (
      !installed &&
      !containsPersonalDirectory(directory) &&
      !personal.some((personalDirectory) => isWithin(directory, personalDirectory))
    )
      paths.add(directory);
  }

  function followLinks(directory: string): void {
    if (visited.has(directory)) return;
    visited.add(directory);
    const links = listDirectory(directory).flatMap((entry) =>
      entry.isSymbolicLink() ? join(directory, entry.name) : [],
    );
    // The repository controls the links in the checkout, and must not expose a data file of the host through one.
    for (const link of isInCheckout(directory) ? links.filter(isExecutable) : links) addProgram(link);
  }

  for (const directory of directories) {
    const realPath = resolveRealPath(directory);
    if (!realPath) continue;
    const isRestricted = isInCheckout(directory) || isInCheckout(realPath) || containsPersonalDirectory(realPath);
    if (!isInSystem(realPath) && !addInstallation(realPath) && isRestricted) continue;
    paths.add(directory);
    followLinks(realPath);
  }
  for (const program of programs) addProgram(program, true);
  return [...paths];
}

/** The files that may hold credentials in these directories, and in the prefixes that they keep. */
export function findCredentialFiles(directories: string[]): string[] {
  const listDescendants = (directory: string, depth: number): string[] =>
    depth === 0
      ? [directory]
      : listDirectory(directory).flatMap(({ name }) => listDescendants(join(directory, name), depth - 1));
  return directories
    .flatMap((directory) => listDescendants(directory, NESTED_PREFIXES[basename(directory)] ?? 0))
    .flatMap((prefix) => CREDENTIALS.map((name) => join(prefix, name)))
    .filter((path) => existsSync(path) && statSync(path).isFile());
}
