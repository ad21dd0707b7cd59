import { dirname } from 'node:path';
import { type MountPlan, type SandboxBackend, unconfinedBackend } from './backend.ts';

/** The system paths that programs need on macOS. Not all of /System, because /System/Volumes/Data is the user's disk. */
export const MACOS_PATHS = [
  ...['/usr', '/bin', '/sbin', '/nix/store', '/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot'],
  ...['/Library/Apple', '/Library/Developer', '/Library/Frameworks', '/Library/Java', '/Applications/Xcode.app'],
  ...['hosts', 'resolv.conf', 'passwd', 'group', 'protocols', 'services', 'ssl', 'localtime'].map(
    (name) => `/etc/${name}`,
  ),
  ...['/var/db/timezone', '/var/db/dyld', '/var/select', '/System/iOSSupport', '/Library/Preferences/Logging'],
];

/** User and host lookup, certificate validation, logging and power state. The keychain is not among them. */
const MACH_SERVICES = [
  'system.opendirectoryd.libinfo',
  'system.opendirectoryd.membership',
  'system.notification_center',
  'system.logger',
  'logd',
  'bsd.dirhelper',
  'trustd',
  'trustd.agent',
  'dnssd.service',
  'SystemConfiguration.configd',
  'SystemConfiguration.DNSConfiguration',
  'FSEvents',
  'networkd',
  'ocspd',
  'PowerManagement.control',
  'system.DirectoryService.libinfo_v1',
];

// A later rule overrules an earlier one.
const BASE_PROFILE = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm system-socket file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
; The JVM passes a buffer to this query, so it counts as a write.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup ${MACH_SERVICES.map((name) => `(global-name "com.apple.${name}")`).join(' ')})
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl (regex #"^/dev/(null|zero|dtracehelper|ptmx|fd(/[0-9]+)?)$"))
; Only the pseudo-terminals that the sandbox itself opened carry this extension.
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))`;

const quote = (path: string) => `"${path.replace(/["\\]/g, '\\$&')}"`;
const formatSubpath = (path: string) => `(subpath ${quote(path)})`;

function listAncestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...listAncestors(parent)];
}

/** macOS cannot remap paths, so a sandbox's directories have their host paths inside. */
export function createSeatbeltBackend({ layers }: MountPlan): SandboxBackend {
  const readRules = layers.map(
    ({ path, shown }) =>
      `(${shown ? 'allow' : 'deny'} file-read-data file-read-xattr file-map-executable ${formatSubpath(path)})`,
  );
  return {
    ...unconfinedBackend,
    prepare({ workspace, home, tmp }, network) {
      const ownPaths = [workspace, home, tmp].map(formatSubpath).join(' ');
      const ancestors = listAncestors(workspace).map((path) => `(literal ${quote(path)})`);
      const profile = [
        BASE_PROFILE,
        ...readRules,
        // Bun opens every ancestor of its working directory. This exposes the names in them, and no file contents.
        `(allow file-read-data ${ancestors.join(' ')})`,
        // A rule for a specific operation overrides a wildcard, so the operations that are denied above are named.
        `(allow file-read* file-read-data file-read-xattr file-write* file-map-executable ${ownPaths})`,
        // Unix domain sockets.
        `(allow network-bind network-inbound network-outbound ${ownPaths})`,
        ...(network?.deniedPorts ?? []).map((port) => `(deny network-outbound (remote tcp "localhost:${port}"))`),
      ];
      return ['/usr/bin/sandbox-exec', '-p', profile.join('\n')];
    },
  };
}
