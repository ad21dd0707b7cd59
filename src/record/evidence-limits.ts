import type { WorkspaceFile } from './trial.ts';

export const MAX_LISTED_FILES = 20_000;

export const MIB = 2 ** 20;
export const MAX_SAVED_FILE_BYTES = 32 * MIB;
/** The evidence keeps the head and the tail of a longer text. */
export const MAX_TEXT_BYTES = 1 * MIB;
/** Applies to the text of a trial's written files, and separately to that of its inputs. */
export const MAX_TOTAL_TEXT_BYTES = 16 * MIB;

/** The number of a trial's unchanged inputs that the run record lists. */
export const MAX_RECORDED_INPUTS = 20;

/** The last entry of a list that reached `MAX_LISTED_FILES`. */
export const TRUNCATION_MARKER: WorkspaceFile = {
  path: `… (only the first ${MAX_LISTED_FILES} files are listed)`,
  bytes: 0,
  text: null,
  cut: true,
  written: true,
};

export const isTruncationMarker = ({ path }: WorkspaceFile) => path === TRUNCATION_MARKER.path;

export const RELAY_TOKEN_REDACTION = '[relay token]';

/** Matches what replaces a secret or the relay's token in redacted text. */
export const REDACTION = /\[(?:secret [^\]\n]{1,200}|relay token)\]/;

/** Dependencies, caches and version control, which are not the agent's work and are most of a workspace's size. */
export const EXCLUDED_NAMES = new Set(
  'node_modules .venv __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .git .hg .svn .npm .pnpm-store'.split(' '),
);

/** The usual names of the directories that a marker file excludes, and of those that skills are installed in. */
const OFTEN_EXCLUDED_NAMES = new Set(['venv', 'env', 'target', '.claude', '.agents', '.gemini']);

/** Whether a path may be collected only when an assertion names it. */
export const isExcluded = (path: string) =>
  path.split('/').some((name) => EXCLUDED_NAMES.has(name) || OFTEN_EXCLUDED_NAMES.has(name));
