import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

/** Every `dir` in the record at `path`, at any depth, so that the check does not depend on the product's own listing. */
export function listTrialDirectories(path) {
  const directories = [];
  JSON.parse(readFileSync(path, 'utf8'), (key, value) => {
    if (key === 'dir') directories.push(value);
    return value;
  });
  return directories;
}

/** The trial directories that a record in `outputDirectory` refers to, and that hold no evidence. */
export function findMissingTrials(outputDirectory) {
  return ['run.json', 'run.previous.json']
    .map((name) => join(outputDirectory, name))
    .filter((path) => existsSync(path))
    .flatMap(listTrialDirectories)
    .filter((directory) => !existsSync(join(outputDirectory, directory, 'evidence.json')));
}

/** Polls `isSatisfied`. The test's own timeout ends a wait that never succeeds. */
export async function waitUntil(isSatisfied) {
  while (!isSatisfied()) await setTimeout(20, undefined, { ref: false });
}
