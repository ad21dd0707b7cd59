import { createHash } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** A process ID is meaningful only on one host and, on Linux, in one PID namespace. */
function getNamespaceId(): string {
  let pidNamespace = '';
  try {
    pidNamespace = readlinkSync('/proc/self/ns/pid');
  } catch {
    // Without procfs, the host name alone identifies the namespace.
  }
  return createHash('sha256').update(`${hostname()}\0${pidNamespace}`).digest('hex').slice(0, 8);
}

const NAMESPACE_ID = getNamespaceId();

/** Identifies this process in the names of its temporary files, so that a later run can tell if they are abandoned. */
export const OWNER_ID = `${NAMESPACE_ID}p${process.pid}`;

/** Regular expression source that matches any owner ID. */
export const OWNER_ID_PATTERN = '[\\da-f]{8}p\\d{1,9}';

/** The state of the process that `ownerId` names. It is `unknown` for another host or PID namespace. */
export function getOwnerState(ownerId: string): 'running' | 'exited' | 'unknown' {
  const [namespaceId, pid] = ownerId.split('p');
  if (namespaceId !== NAMESPACE_ID) return 'unknown';
  try {
    process.kill(Number(pid), 0);
    return 'running';
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH' ? 'exited' : 'running';
  }
}
