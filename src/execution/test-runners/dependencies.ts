import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import * as z from 'zod';
import type { Sandbox } from '../sandbox/sandbox.ts';

const MAX_PACKAGES = 2000;
const MAX_MANIFEST_BYTES = 1 << 20;
const VERSION = /^\d[\w.+!-]{0,63}$/;

const versionRangesSchema = z.record(z.string(), z.unknown()).optional();
const manifestSchema = z.object({
  version: z.string().optional(),
  dependencies: versionRangesSchema,
  devDependencies: versionRangesSchema,
});

type Versions = [name: string, version: string][];

/** A trial may leave a link to anywhere, so this rejects unless the real path is inside `workspace`. */
async function resolveInWorkspace(workspace: string, path: string): Promise<string> {
  const realPath = await realpath(path);
  if (!`${realPath}${sep}`.startsWith(`${workspace}${sep}`)) throw new Error(`${path} leads out of the workspace`);
  return realPath;
}

function listWorkspaceDirectory(workspace: string, directory: string): Promise<string[]> {
  return resolveInWorkspace(workspace, directory)
    .then((realPath) => readdir(realPath))
    .catch(() => []);
}

async function readManifest(workspace: string, directory: string): Promise<z.infer<typeof manifestSchema>> {
  try {
    const file = await resolveInWorkspace(workspace, join(directory, 'package.json'));
    const stats = await stat(file);
    if (!stats.isFile() || stats.size > MAX_MANIFEST_BYTES) return {};
    return manifestSchema.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch {
    return {};
  }
}

async function readNodeVersions(workspace: string, directory: string): Promise<Versions> {
  const modules = join(directory, 'node_modules');
  const { dependencies, devDependencies } = await readManifest(workspace, directory);
  const names = new Set(Object.keys({ ...dependencies, ...devDependencies }));
  for (const entry of (await listWorkspaceDirectory(workspace, modules)).slice(0, MAX_PACKAGES)) {
    if (!entry.startsWith('@')) names.add(entry);
    else
      for (const name of await listWorkspaceDirectory(workspace, join(modules, entry))) names.add(`${entry}/${name}`);
  }
  const versions: Versions = [];
  for (const name of [...names].slice(0, MAX_PACKAGES)) {
    versions.push([name, (await readManifest(workspace, join(modules, name))).version ?? '']);
  }
  return versions;
}

async function readPythonVersions(workspace: string, directory: string): Promise<Versions> {
  const versions: Versions = [];
  for (const lib of [join(directory, '.venv/lib'), join(directory, 'venv/lib')]) {
    for (const python of await listWorkspaceDirectory(workspace, lib)) {
      for (const entry of await listWorkspaceDirectory(workspace, join(lib, python, 'site-packages'))) {
        const [, name, version] = /^([\w.]+)-(.+)\.dist-info$/.exec(entry) ?? [];
        if (name && version) versions.push([name.toLowerCase().replace(/[_.]+/g, '-'), version]);
      }
    }
  }
  return versions;
}

/**
 * The packages that code in `cwd` can import, from `node_modules` and Python virtual environments there and above.
 * Direct dependencies in a `package.json` precede transitive ones.
 */
export async function readInstalledVersions(sandbox: Sandbox, cwd: string): Promise<Record<string, string>> {
  const workspace = await realpath(sandbox.host.workspace);
  const versionsByName = new Map<string, string>();
  for (
    let directory = join(workspace, cwd);
    `${directory}${sep}`.startsWith(`${workspace}${sep}`);
    directory = dirname(directory)
  ) {
    const directoryVersions = await Promise.all([
      readNodeVersions(workspace, directory),
      readPythonVersions(workspace, directory),
    ]);
    for (const [name, version] of directoryVersions.flat()) {
      if (VERSION.test(version) && !versionsByName.has(name) && versionsByName.size < MAX_PACKAGES)
        versionsByName.set(name, version);
    }
  }
  return Object.fromEntries(versionsByName);
}
