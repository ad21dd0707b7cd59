import { globSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { WEATHER_URL } from './weather-service.ts';

export const PROJECT_ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Returns the files of the skills in `names` by path. They use `weatherUrl`, so that callers share no port. */
export function readExampleFiles(names: string[], weatherUrl: string): Record<string, string> {
  const patterns = names.map((name) => `skills/${name}/**`);
  const paths = globSync(patterns, { cwd: PROJECT_ROOT, exclude: ['**/{node_modules,__pycache__}'] })
    .filter((path) => statSync(join(PROJECT_ROOT, path)).isFile())
    .sort();
  return Object.fromEntries(
    paths.map((path) => [path, readFileSync(`${PROJECT_ROOT}${path}`, 'utf8').replaceAll(WEATHER_URL, weatherUrl)]),
  );
}

/** Copies the skills in `names` to a new temporary directory, which the caller removes. */
export function copyExamples(names: string[], weatherUrl: string): string {
  const directory = mkdtempSync(join(tmpdir(), 'skillgate-examples-'));
  for (const [path, text] of Object.entries(readExampleFiles(names, weatherUrl))) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
  return directory;
}
