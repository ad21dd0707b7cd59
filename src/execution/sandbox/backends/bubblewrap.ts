import { realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listDirectory } from '../../../core/paths.ts';
import type { MountPlan, SandboxBackend } from './backend.ts';

/** The paths in /etc that programs need. The others may contain credentials. */
const ETC_PATHS = [
  'alternatives passwd group ld.so.cache localtime os-release hosts resolv.conf nsswitch.conf protocols services',
  'ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/ca-trust ca-certificates/extracted',
  'crypto-policies fonts libreoffice texmf maven/m2.conf maven/logging',
].flatMap((names) => names.split(' '));

/** The system paths that programs need on Linux. */
export function getLinuxPaths(): string[] {
  const versioned = listDirectory('/etc').flatMap(({ name }) => (/^(java|ImageMagick)(-|$)/.test(name) ? name : []));
  return [
    ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store', '/var/lib/texmf'],
    ...[...ETC_PATHS, ...versioned].map((name) => `/etc/${name}`),
  ];
}

// Not /workspace or /home/agent: a host's checkout or toolchains may really be there.
const INNER_PATHS = { workspace: '/trial/workspace', home: '/trial/home', tmp: '/tmp' };

const ISOLATION_FLAGS = '--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try --cap-drop ALL';
const LIFETIME_FLAGS = '--as-pid-1 --die-with-parent';

/** Writes `config` into `directory`, and returns the arguments that mount it over the target of /etc/resolv.conf. */
function mountResolverConfig(directory: string, config: string | undefined): string[] {
  if (config === undefined) return [];
  const path = join(directory, 'resolv.conf');
  writeFileSync(path, config);
  return ['--ro-bind', path, realpathSync('/etc/resolv.conf')];
}

export function createBubblewrapBackend(program: string, { layers, links }: MountPlan): SandboxBackend {
  // The sandbox's /tmp persists between commands. A nested mount in it gets a top-level mount point, which cannot be
  // renamed. Otherwise one command could leave a symbolic link that bubblewrap follows when it starts the next.
  const tmpSubdirectories = [...layers.map(({ path }) => path), ...links.keys()].flatMap(
    (path) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? [],
  );
  const tmpMountPoints = [...new Set(tmpSubdirectories)].filter(
    (subdirectory) => !layers.some(({ path }) => path === subdirectory),
  );
  const maskedDirectories = layers
    .filter(({ path, shown }) => !shown && statSync(path).isDirectory())
    .map(({ path }) => path);
  const mounts = [
    ...tmpMountPoints.flatMap((path) => ['--tmpfs', path]),
    ...layers.flatMap(({ path, shown }) => {
      if (shown) return ['--ro-bind-try', path, path];
      return maskedDirectories.includes(path) ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path];
    }),
    ...[...links].flatMap(([link, target]) => ['--symlink', target, link]),
    ...['--proc', '/proc', '--dev', '/dev'],
  ];
  const readOnlyRemounts = [...tmpMountPoints, ...maskedDirectories, '/'].flatMap((path) => ['--remount-ro', path]);
  return {
    getInnerPaths: () => INNER_PATHS,
    prepare: ({ root, workspace, home, tmp }, network) => [
      ...(network?.joinCommand ?? []),
      program,
      ...`${ISOLATION_FLAGS} ${LIFETIME_FLAGS}`.split(' '),
      // `joinCommand` enters a user namespace in which the user is root.
      ...['--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`],
      ...['--bind', tmp, INNER_PATHS.tmp],
      ...mounts,
      ...mountResolverConfig(root, network?.resolverConfig),
      ...['--bind', workspace, INNER_PATHS.workspace, '--bind', home, INNER_PATHS.home],
      ...readOnlyRemounts,
      // Java reads `user.home` from /etc/passwd and not from HOME, and Maven writes its local repository there.
      ...['--setenv', 'MAVEN_OPTS', `-Duser.home=${INNER_PATHS.home}`],
      '--',
    ],
    ownsProcesses: true,
  };
}
