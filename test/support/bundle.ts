import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Tests run the bundles from this git-ignored directory, so that a test run never rewrites the committed `dist/`. */
const bundleDirectory = fileURLToPath(new URL('../../.build/dist', import.meta.url));

/** Copies `paths` of the project into `directory`, and the bundles of the current source into its `dist/`. */
export function copyProject(directory, paths) {
  const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
  for (const path of paths) cpSync(join(projectRoot, path), join(directory, path), { recursive: true });
  cpSync(bundleDirectory, join(directory, 'dist'), { recursive: true });
}

export function setup() {
  execFileSync(process.execPath, ['scripts/bundle.ts', bundleDirectory], { stdio: 'inherit' });
}
