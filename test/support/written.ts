import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Returns the paths and contents of all files under `directories`, as one string. */
export function readWrittenFiles(...directories) {
  return directories
    .flatMap((directory) => readdirSync(directory, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${join(parentPath, name)}\n${readFileSync(join(parentPath, name), 'utf8')}`)
    .join('\n');
}

/** Returns what a user can read of an Action's job. The runner does not show the `add-mask` commands in its log. */
export function readJobOutput({ log, summary, outputs }) {
  return log.replace(/^::add-mask::.*$/gm, '') + summary + readWrittenFiles(outputs.out);
}

/** The trials of each case of a run's first skill, with the skill installed, by case id. */
export function getTrialsByCase({ skills: [{ cases }] }) {
  return Object.fromEntries(cases.map(({ id, arms }) => [id, arms.find(({ arm }) => arm === 'skill')?.trials ?? []]));
}
