import { mkdtempSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { getTranscript } from '../../record/transcript.ts';
import type { Turn } from '../../record/trial.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/**
 * Writes the transcript to the sandbox's home directory, and returns its path inside the sandbox. Each call uses a new
 * directory, so that code which ran earlier cannot have edited the file or replaced it with a symbolic link.
 */
export function writeTranscriptFile({ host, inside }: Sandbox, turns: Turn[]): string {
  const path = join(mkdtempSync(join(host.home, '.skillgate-')), 'transcript.json');
  writeFileSync(path, JSON.stringify(getTranscript(turns), null, 2), { flag: 'wx', mode: 0o444 });
  return join(inside.home, relative(host.home, path));
}
