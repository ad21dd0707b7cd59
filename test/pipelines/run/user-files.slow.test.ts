import { existsSync, globSync, linkSync, lstatSync, mkdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findMissingTrials } from '../../support/output-directory.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createProject, createTypedCase } from '../../support/trials.ts';

const FLAGS = ['--trials', '1', '--baseline', 'none'];
const AGENT_FLAGS = [...FLAGS, '--agent-command', 'echo text > written.txt; echo demo'];
const OUTPUT_DIRECTORIES = ['.skillgate', 'D'];

/** The arguments of each command, without `--out`. */
const COMMANDS = {
  run: ['run', ...AGENT_FLAGS, '--no-cache'],
  cachedRun: ['run', ...AGENT_FLAGS],
  runWithoutKey: ['run', ...FLAGS],
  compare: ['compare', 'HEAD', '.', ...AGENT_FLAGS],
  grade: ['grade'],
  report: ['report'],
};

/** Paths in an output directory. `TRIAL` stands for a saved trial's directory. */
const REPLACED_PATHS = ['run.json', 'run.previous.json', 'report.md', 'report.html', 'junit.xml', 'trials'];
const OTHER_PATHS = [
  '.gitignore',
  'run.json.partial',
  'trials/.gitignore',
  'trials/demo/notes.txt',
  'trials/demo/a/skill-0123abcd/evidence.json',
  'TRIAL/notes.txt',
  'TRIAL/files/notes.txt',
];

const stepArbitrary = fc.record({
  outputDirectory: fc.constantFrom(...OUTPUT_DIRECTORIES),
  command: fc.constantFrom(...Object.keys(COMMANDS)),
  // A replaced path makes later commands refuse, so it is the rarer choice.
  path: fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom(...OTHER_PATHS) },
    { weight: 1, arbitrary: fc.constantFrom(...REPLACED_PATHS) },
  ),
  kind: fc.constantFrom('file', 'file', 'hardLink', 'fileLink', 'directoryLink'),
});

/** A regular file at each replaced path, which so few random sequences could miss. One refusal must not hide another. */
const CONFLICT_STEPS = REPLACED_PATHS.map((path, index) => ({
  outputDirectory: `conflict-${index}`,
  command: ['run', 'runWithoutKey', 'grade', 'report', 'compare', 'cachedRun'][index],
  path,
  kind: 'file',
}));

/** A value that changes if the entry at `path` is edited, replaced or deleted, or if a directory gains an entry. */
function describeEntry(path) {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return 'missing';
  if (stats.isDirectory()) return globSync('{*,.*}', { cwd: path }).sort();
  return [stats.ino, stats.mode, stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path, 'utf8')];
}

/** Creates a user's entry at `path` if that is free, and returns the paths that must not change from now on. */
function createUserEntry(path, kind, root) {
  for (let current = path; current !== root; current = dirname(current)) {
    const stats = existsSync(current) && lstatSync(current);
    if (stats && (current === path || !stats.isDirectory())) return [];
  }
  const target = createTemporaryDirectory();
  const targetFile = join(target, 'mine.txt');
  writeFiles(target, { 'mine.txt': '{"mine":true}' });
  mkdirSync(dirname(path), { recursive: true });
  if (kind === 'file') writeFiles(root, { [path.slice(root.length)]: '{"mine":true}' });
  else if (kind === 'hardLink') linkSync(targetFile, path);
  else symlinkSync(kind === 'fileLink' ? targetFile : target, path);
  return [path, target, targetFile];
}

test("no sequence of commands changes a user's file or leaves a record without its trials", async () => {
  const exitCodes = new Set();
  const property = fc.asyncProperty(fc.array(stepArbitrary, { minLength: 5, maxLength: 5 }), async (steps) => {
    const { dir, git, command } = createProject([createTypedCase('a', 'demo')]);
    await command(...COMMANDS.run);
    const expected = new Map();
    for (const step of steps) {
      const outputDirectory = join(dir, step.outputDirectory);
      const [trial = 'trials/none'] = globSync('trials/*/*/skill-*', { cwd: outputDirectory }).sort();
      const path = join(outputDirectory, step.path.replace('TRIAL', trial));
      for (const created of createUserEntry(path, step.kind, dir)) expected.set(created, describeEntry(created));

      exitCodes.add((await command(...COMMANDS[step.command], '--out', step.outputDirectory)).exitCode);
      expect(new Map(expected.keys().map((entry) => [entry, describeEntry(entry)]))).toEqual(expected);
      const hasUserRecord = ['run.json', 'run.previous.json'].some((name) => expected.has(join(outputDirectory, name)));
      if (!hasUserRecord) expect(findMissingTrials(outputDirectory)).toEqual([]);
    }
    expect(git('diff', '--name-only', 'HEAD')).toBe('');
  });
  await fc.assert(property, { seed: 11, numRuns: 5, examples: [[CONFLICT_STEPS]], endOnFailure: true });
  // The sequences include commands that wrote their output and commands that refused or measured nothing.
  expect(exitCodes).toEqual(new Set([0, 3]));
});
