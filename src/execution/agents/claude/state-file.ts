import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rethrowDiskFault } from '../../sandbox/disk.ts';
import type { AgentTask } from '../agent.ts';

/** The value of the pinned Claude Code. Its migrations convert old user settings, of which a new home has none. */
const MIGRATION_VERSION = 15;

const createId = () => randomBytes(32).toString('hex');

/**
 * Creates ~/.claude.json with the fields that Claude Code would add on its first start, each in a separate locked and
 * synced write. A file that the case's set-up command created is kept.
 */
export async function createStateFile({ sandbox }: AgentTask): Promise<void> {
  const state = {
    firstStartTime: new Date(),
    machineID: createId(),
    userID: createId(),
    migrationVersion: MIGRATION_VERSION,
  };
  await writeFile(join(sandbox.host.home, '.claude.json'), JSON.stringify(state), { flag: 'wx', mode: 0o600 }).catch(
    (error) => error.code === 'EEXIST' || rethrowDiskFault(error),
  );
}
