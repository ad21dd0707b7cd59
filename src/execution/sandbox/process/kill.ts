import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

/** In the environment of every process of a command, so that a detached one can still be found. */
export const EXEC_ID_VARIABLE = 'SKILLGATE_LAUNCH';

interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  hasExecId(id: string): boolean;
}

function readProc(pid: number | 'self', file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return ''; // It has ended, or is another user's.
  }
}

function readProcessStatus(pid: number | 'self') {
  const stat = readProc(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { zombie: fields[0] === 'Z', parent: Number(fields[1]), group: Number(fields[2]), start: Number(fields[19]) };
}

/** Only a process that started after this one can be ours, so no older one is looked into. */
function listProcessesFromProc(): ProcessInfo[] {
  const ownStartTime = readProcessStatus('self').start;
  return readdirSync('/proc')
    .map(Number)
    .filter(Number.isInteger)
    .map((pid) => ({
      pid,
      ...readProcessStatus(pid),
      hasExecId: (id: string) => readProc(pid, 'environ').includes(id),
    }))
    .filter(({ zombie, start }) => !zombie && start >= ownStartTime);
}

function listProcessesFromPs(): ProcessInfo[] {
  const { stdout } = spawnSync('/bin/ps', ['-xwwE', '-o', 'pid=,ppid=,pgid=,state=,command='], { maxBuffer: Infinity });
  return [...String(stdout).matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ].*/gm)].map(([line, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    hasExecId: (id) => line.includes(id),
  }));
}

const listProcesses = () => (process.platform === 'linux' ? listProcessesFromProc() : listProcessesFromPs());

function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

/** Kills the children of `pid`, or its process group if the kernel lists no children. */
export function killChildren(pid: number): void {
  const children = readProc(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
  for (const child of children) kill(Number(child));
  if (children.length === 0) kill(-pid);
}

/** Kills `group`, the processes with `id` in their environment, and their descendants. Returns whether any existed. */
export function killProcessTree(group: number, id: string): boolean {
  const processes = listProcesses();
  const ownedProcesses = new Set(processes.filter((candidate) => candidate.group === group || candidate.hasExecId(id)));
  for (const { pid } of ownedProcesses)
    for (const candidate of processes) if (candidate.parent === pid) ownedProcesses.add(candidate);
  if (ownedProcesses.size > 0) kill(-group);
  for (const { pid } of ownedProcesses) kill(pid);
  return ownedProcesses.size > 0;
}

/** Repeats until no process remains, because a process may fork between the listing and the kill. */
export async function killRemainingProcesses(group: number, id: string): Promise<void> {
  for (let attempt = 0; attempt < 100 && killProcessTree(group, id); attempt++) await setTimeout(10);
}
