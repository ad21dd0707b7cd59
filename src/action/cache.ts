import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Settings } from '../settings/schema.ts';
import type { ActionContext } from './context.ts';
import { logWarning } from './outputs.ts';

const CACHE_DIRECTORY_NAME = 'skillgate-cache';
const KEY_PREFIX = 'skillgate-1-';

export interface RestoredCache {
  dir?: string;
  save(): Promise<void>;
}

/**
 * The toolkit restores an entry only to the path that it was saved from, and archives it relative to the workspace.
 * With `parentDirectory` as the workspace, the path is the same on every runner. A cache error is only a warning.
 */
async function runCacheOperation(
  parentDirectory: string,
  operation: (toolkit: typeof import('@actions/cache')) => Promise<unknown>,
) {
  const toolkit = await import('@actions/cache');
  const [cwd, workspace] = [process.cwd(), process.env.GITHUB_WORKSPACE];
  process.chdir(parentDirectory);
  process.env.GITHUB_WORKSPACE = parentDirectory;
  await operation(toolkit).catch((error: Error) =>
    logWarning(`The cache was not carried between runs: ${error.message}`),
  );
  process.chdir(cwd);
  process.env.GITHUB_WORKSPACE = workspace ?? cwd;
}

/** Restores the trials of earlier runs, preferring an entry for the same `skillPaths`. The user persists a `cache-dir`. */
export async function restoreCache(
  context: ActionContext,
  settings: Settings,
  skillPaths: string[],
): Promise<RestoredCache> {
  const { env, event } = context;
  const save = async () => {};
  if (settings['no-cache']) return { save };
  if (settings['cache-dir']) return { dir: resolve(context.checkout, settings['cache-dir']), save };
  if (!env.ACTIONS_RESULTS_URL && !env.ACTIONS_CACHE_URL) return { save };

  const parentDirectory = context.createTemporaryDirectory();
  const dir = join(parentDirectory, CACHE_DIRECTORY_NAME);
  mkdirSync(dir);
  const skillsKeyPrefix = `${KEY_PREFIX}${createHash('sha256').update(skillPaths.join('\0')).digest('hex').slice(0, 16)}-`;
  // An entry can never be overwritten, so each run saves under a new key.
  const key = skillsKeyPrefix + randomUUID();
  if (event.kind !== 'weekly') {
    await runCacheOperation(parentDirectory, (toolkit) =>
      toolkit.restoreCache([CACHE_DIRECTORY_NAME], key, [skillsKeyPrefix, KEY_PREFIX]),
    );
  }
  return {
    dir,
    async save() {
      // A review runs a fork's files in the default branch's cache scope, which every other run reads.
      if (event.kind === 'review' || readdirSync(dir).length === 0) return;
      await runCacheOperation(parentDirectory, (toolkit) => toolkit.saveCache([CACHE_DIRECTORY_NAME], key));
    },
  };
}
