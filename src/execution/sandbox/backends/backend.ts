import { findTraversedLinks, isWithin, resolveRealPath } from '../../../core/paths.ts';
import type { SandboxNetwork } from '../network/network.ts';
import type { Sandbox } from '../sandbox.ts';

/** The host paths of a sandbox's directories. `root` contains the others, and is not accessible to the sandbox. */
interface SandboxDirectories {
  root: string;
  workspace: string;
  home: string;
  tmp: string;
}

/** A mechanism that isolates a sandbox's processes from the host. */
export interface SandboxBackend {
  getInnerPaths(directories: SandboxDirectories): Sandbox['inside'] & { tmp: string };
  /** Returns the arguments that precede each command of a sandbox. Without `network`, it shares the host's. */
  prepare(directories: SandboxDirectories, network?: SandboxNetwork): string[];
  /** Whether a command is PID 1 of its own namespace, so that its descendants exit with it. */
  ownsProcesses: boolean;
}

export const unconfinedBackend: SandboxBackend = {
  getInnerPaths: (directories) => directories,
  prepare: () => [],
  ownsProcesses: false,
};

/** The host paths that a sandbox can read. They are mounted read-only at the same paths. */
export interface MountPlan {
  /** Real paths, outermost first. A layer overrides the earlier ones for every path inside it. */
  layers: { path: string; shown: boolean }[];
  /** Symbolic links outside the layers that lead into them. */
  links: Map<string, string>;
}

export function isMounted(layers: MountPlan['layers'], path: string): boolean {
  return layers.findLast((layer) => isWithin(path, layer.path))?.shown ?? false;
}

/** The innermost rule decides, and of two for the same path the later one. Paths that do not exist are left out. */
export function buildMountPlan(rules: { paths: string[]; shown: boolean }[]): MountPlan {
  const visibilityByPath = new Map<string, boolean>();
  const traversedLinks: [string, string][] = [];
  for (const { paths, shown } of rules) {
    for (const path of new Set(paths)) {
      const realPath = resolveRealPath(path);
      if (realPath === undefined) continue;
      visibilityByPath.set(realPath, shown);
      if (shown && realPath !== path) traversedLinks.push(...findTraversedLinks(path));
    }
  }
  const layers: MountPlan['layers'] = [];
  for (const [path, shown] of [...visibilityByPath].sort(([a], [b]) => a.length - b.length)) {
    if (isMounted(layers, path) !== shown) layers.push({ path, shown });
  }
  return { layers, links: new Map(traversedLinks.filter(([link]) => !isMounted(layers, link))) };
}
