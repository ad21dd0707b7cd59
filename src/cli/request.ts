import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { FaultError } from '../core/errors.ts';
import { removeAbandonedDirectories } from '../core/temporary-directory.ts';
import { loadGrantedSecrets } from '../execution/secrets/load.ts';
import type { RunRequest } from '../pipelines/run/request.ts';
import type { RunRecord } from '../record/schema.ts';
import { showProgress } from '../report/terminal/progress.ts';
import { writeRun } from '../report/write.ts';
import { getRunExitCode, getRunStatus } from '../scoring/verdict/decide.ts';
import { getDefaultOutputDirectory, type Invocation } from './invocation.ts';
import { printRecord } from './output.ts';

/** The cache is outside the checkout, so that a commit cannot supply cached results. */
function getDefaultCacheDirectory({ root, env }: Invocation): string {
  const cacheHome = env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache');
  return join(cacheHome, 'skillgate', createHash('sha256').update(root).digest('hex').slice(0, 16));
}

/** The request fields that come from the command line. Relative paths are resolved against `cwd`. */
export function createRunRequest(invocation: Invocation): Omit<RunRequest, 'selection' | 'onProgress'> {
  const { root, cwd, env, settings, signal } = invocation;
  const resolvePaths = (paths: string[]) => paths.map((path) => resolve(cwd, path));
  return {
    root,
    env,
    signal,
    settings: {
      ...settings,
      readable: resolvePaths(settings.readable),
      'env-file': resolvePaths(settings['env-file']),
    },
    secrets: loadGrantedSecrets(settings, env, cwd),
    out: settings.out ? resolve(cwd, settings.out) : getDefaultOutputDirectory(root),
    cacheDir: settings['no-cache']
      ? undefined
      : resolve(cwd, settings['cache-dir'] ?? getDefaultCacheDirectory(invocation)),
  };
}

/** Shows progress while `createRecord` runs, then writes and prints the record. Resolves to the exit code. */
export async function runAndPrintReport(
  { root, cwd, env, flags }: Invocation,
  outputDirectory: string,
  createRecord: (onProgress: RunRequest['onProgress']) => Promise<RunRecord>,
  { keepPrevious = false } = {},
): Promise<number> {
  await removeAbandonedDirectories();
  const progress = showProgress(process.stderr, env);
  let record = await createRecord(progress.update).finally(progress.stop);
  let reportPath: string | undefined;
  try {
    const { html } = await writeRun(outputDirectory, record, { root, keepPrevious });
    reportPath = html.startsWith(`${cwd}/`) ? relative(cwd, html) : html;
  } catch (error) {
    if (!(error instanceof FaultError)) throw error;
    record = { ...record, fault: error.fault, status: getRunStatus({ ...record, fault: error.fault }) };
  }
  printRecord(record, { json: flags.json === true, env, reportPath });
  return getRunExitCode(record);
}
