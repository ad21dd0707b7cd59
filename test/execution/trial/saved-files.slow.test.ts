import { existsSync, globSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createExcelFile, createPdfFile, createPowerPointFile, createWordText, PNG } from '../../support/documents.ts';
import { startModel } from '../../support/model.ts';
import { waitUntil } from '../../support/output-directory.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';
import { createProject, getArmTrials } from '../../support/trials.ts';
import { readWrittenFiles } from '../../support/written.ts';

const SECRET = 'made-up-key-0123456789abcdef';

/** A project with one case, whose agent is the shell script `script`. `assets` are in the skill's directory. */
function createScriptedProject(script, evalCase, { assets = {}, inputs = {}, env = {}, flags = [] } = {}) {
  const addPrefix = (prefix, files) => Object.entries(files).map(([path, content]) => [prefix + path, content]);
  const files = Object.keys(inputs).map((path) => `files/${path}`);
  const project = createProject([{ id: 'write', prompt: 'Write the files', files, ...evalCase }], {
    env: { ANTHROPIC_API_KEY: 'made-up-model-key', ...env },
    files: Object.fromEntries([
      ...addPrefix('skills/demo/assets/', assets),
      ...addPrefix('skills/demo/evals/files/', inputs),
    ]),
    flags: [
      ...['--agent-command', `cp -R "$SKILLGATE_SKILL_DIR/assets/." . 2>/dev/null; ${script}; echo finished`],
      ...['--trials', '1', '--baseline', 'none', ...flags],
    ],
  });
  return { ...project, outputDirectory: join(project.dir, '.skillgate') };
}

function readTrial(outputDirectory, { result, all }) {
  const [trial] = getArmTrials(result);
  expect(trial?.dir, all).toBeDefined();
  const directory = join(outputDirectory, trial.dir);
  const evidence = JSON.parse(readFileSync(join(directory, 'evidence.json'), 'utf8'));
  const filesByPath = Object.fromEntries(evidence.files.map((file) => [file.path, file]));
  return { trial, filesByPath, getSavedPath: (path) => join(directory, 'files', path) };
}

const createContainsAssertion = (path, value) => ({ type: 'file_contains', path, value });

test('written files are judged, asserted on and saved byte for byte, also from the cache and in a copied run', async () => {
  const assets = {
    'report.docx': await createWordText('Word body'),
    'sums.xlsx': await createExcelFile((workbook) => workbook.addWorksheet('Sums').addRow([2, { formula: 'A1*3' }])),
    'deck.pptx': await createPowerPointFile((presentation) => presentation.addSlide().addText('Slide body', {})),
    'invoice.pdf': await createPdfFile(['PDF body']),
    'out/chart.png': PNG,
    'latin1.csv': Buffer.from('name\ncafé\n', 'latin1'),
    '.config/data.bin': Buffer.from([0, 255, 1]),
  };
  const inputs = { 'photo.png': PNG, 'terms.docx': await createWordText('Input body'), 'notes.txt': 'original note' };
  const assertions = [
    'The documents are correct',
    createContainsAssertion('report.docx', 'Word body'),
    createContainsAssertion('sums.xlsx', 'B1: =A1*3'),
    createContainsAssertion('*.pptx', '[Slide 1]\nSlide body'),
    createContainsAssertion('invoice.pdf', 'PDF body'),
    createContainsAssertion('latin1.csv', 'café'),
    { type: 'file_not_contains', path: 'report.docx', value: 'Lorem' },
    { type: 'command_succeeds', value: 'echo changed > latin1.csv' },
  ];
  const model = await startModel();
  const { run, command, outputDirectory, HOME } = createScriptedProject(
    'echo edited > notes.txt',
    { assertions },
    { assets, inputs, env: model.env },
  );
  const expectSavedBytes = (directory, cliResult) => {
    const { trial, getSavedPath } = readTrial(directory, cliResult);
    expect(trial, cliResult.all).toMatchObject({ score: 1 });
    for (const [path, bytes] of Object.entries({ ...assets, 'photo.png': PNG }))
      expect(readFileSync(getSavedPath(path)).equals(bytes), path).toBe(true);
    return trial;
  };

  const firstRun = await run();
  expectSavedBytes(outputDirectory, firstRun);
  expect(readTrial(outputDirectory, firstRun).filesByPath).toMatchObject({
    'invoice.pdf': { mediaType: 'application/pdf', pageCount: 1 },
    'notes.txt': { text: 'edited\n', originalText: 'original note' },
    'terms.docx': { written: false, text: 'Input body' },
  });
  const judgeRequest = JSON.stringify(model.calls('judge')[0].body);
  for (const text of ['Word body', '=A1*3', 'Slide body', 'Input body', PNG.toString('base64')])
    expect(judgeRequest).toContain(text);

  rmSync(outputDirectory, { recursive: true });
  expect(expectSavedBytes(outputDirectory, await run()).cached).toBe(true);
  const copyDirectory = createTemporaryDirectory();
  expectSavedBytes(copyDirectory, await command('report', '--out', copyDirectory));

  const { sha256 } = readTrial(outputDirectory, firstRun).filesByPath['report.docx'];
  const [cachedFile] = globSync(`{.cache,Library}/**/*.${sha256}`, { cwd: HOME });
  rmSync(join(HOME, cachedFile));
  expect(expectSavedBytes(outputDirectory, await run()).cached).toBe(false);
});

test('every file is accounted for: past the limits, deleted, linked, or a skill that the agent wrote', async () => {
  const script = [
    'rm old.txt',
    'ln -s kept.txt link',
    'mkdir -p many .claude/skills/new',
    'echo new skill > .claude/skills/new/SKILL.md',
    'for n in $(seq 118); do echo $n > many/$n; done',
    'head -c 34000000 /dev/zero > huge.bin',
  ].join('; ');
  const transcriptCheck = `node -e "
    const { SKILLGATE_TRANSCRIPT: path } = process.env;
    assert(!path.startsWith(process.cwd()));
    assert.deepEqual(require(path).map(({ type, text }) => type + ': ' + text.trim()), ['user: Write the files', 'reply: finished']);"`;
  const assertions = [
    createContainsAssertion('.claude/skills/*/SKILL.md', 'new skill'),
    { type: 'command_succeeds', value: transcriptCheck },
  ];
  const inputs = { 'old.txt': 'old', 'kept.txt': 'kept' };
  const { run, outputDirectory } = createScriptedProject(script, { assertions }, { inputs });
  const { trial, filesByPath, getSavedPath } = readTrial(outputDirectory, await run());
  expect(trial).toMatchObject({ score: 1, evidence: { omittedFileCount: 21, deletedFiles: ['old.txt'] } });
  expect(trial.evidence.files.map(({ written }) => written)).toEqual([...Array(100).fill(true), false]);
  expect(filesByPath['huge.bin'].unsavedReason).toBe('It is larger than 32 MiB.');
  expect(filesByPath.link.unsavedReason).toContain('It is a link');
  const paths = ['many/99', '.claude/skills/new/SKILL.md', 'kept.txt', 'huge.bin', 'link'];
  expect(paths.filter((path) => existsSync(getSavedPath(path)))).toEqual(paths.slice(0, 3));
});

test('a file with a secret is withheld, also when the secret is granted after the trial was cached', async () => {
  const laterSecret = 'granted-later-0123456789';
  const assets = {
    'key.docx': await createWordText(`The key is ${SECRET}`),
    'wrapped.pdf': await createPdfFile([`${SECRET.slice(0, 14)}\n${SECRET.slice(14)}`]),
    'later.gz': gzipSync(laterSecret.repeat(9)),
  };
  const { run, outputDirectory, HOME } = createScriptedProject(
    'echo "$SERVICE_KEY" | gzip > key.gz; echo "$ANTHROPIC_API_KEY" > token.txt',
    { secrets: ['SERVICE_KEY'], assertions: [createContainsAssertion('key.docx', 'The key is')] },
    { assets, env: { SERVICE_KEY: SECRET, LATER_KEY: laterSecret }, flags: ['--secret', 'SERVICE_KEY'] },
  );
  const { filesByPath, getSavedPath } = readTrial(outputDirectory, await run());
  for (const path of ['key.docx', 'wrapped.pdf', 'key.gz', 'token.txt']) {
    expect(filesByPath[path].unsavedReason, path).toBe('It contains a secret.');
    expect(existsSync(getSavedPath(path)), path).toBe(false);
  }
  expect(filesByPath['key.docx'].text).toBe('The key is [secret SERVICE_KEY]');
  expect(readWrittenFiles(outputDirectory, HOME)).not.toContain(SECRET.slice(14));
  expect(existsSync(getSavedPath('later.gz'))).toBe(true);

  const { trial } = readTrial(outputDirectory, await run('--secret', 'LATER_KEY'));
  expect(trial.cached).toBe(true);
  expect(existsSync(getSavedPath('later.gz'))).toBe(false);
});

test.each([
  ['broken.docx', 'The document cannot be read'],
  ['plain.docx', 'not in the format of its extension'],
])('an assertion on the unreadable %s is not measured, and the file is saved', async (path, cause) => {
  const assets = { 'broken.docx': (await createWordText('body')).subarray(0, 900), 'plain.docx': 'body' };
  const assertions = [createContainsAssertion(path, 'body')];
  const { run, outputDirectory } = createScriptedProject(':', { assertions }, { assets });
  const cliResult = await run();
  expect(cliResult.result).toMatchObject({ status: 'not-measured', fault: { cause: expect.stringContaining(cause) } });
  expect(existsSync(readTrial(outputDirectory, cliResult).getSavedPath(path))).toBe(true);
});

test('memory does not grow with the number of trials that wait for the judge', async () => {
  // 24 trials have 192 MiB of text, which does not fit in the heap.
  const trialCount = 24;
  const model = await startModel({
    judge: () =>
      waitUntil(() => globSync('trials/*/*/*/evidence.json', { cwd: outputDirectory }).length === trialCount),
  });
  const { run, outputDirectory } = createScriptedProject(
    'yes 0123456789 | head -c 1048576 > 0; for n in 1 2 3 4 5 6 7; do ln 0 $n; done',
    { assertions: ['The files are complete'] },
    { env: { ...model.env, NODE_OPTIONS: '--max-old-space-size=180' } },
  );
  const { result, all } = await run('--trials', `${trialCount}`, '--concurrency', '2', '--no-cache');
  expect(result?.status, all).toBe('passed');
  expect(getArmTrials(result)).toHaveLength(trialCount);
});

test('words of a document that spell a short variable when they are joined are not a wrapped secret', async () => {
  const { run, outputDirectory } = createScriptedProject(
    ':',
    { assertions: [createContainsAssertion('terms.pdf', 'remain in force')] },
    {
      assets: { 'terms.pdf': await createPdfFile(['The terms remain in force']) },
      env: { LOG_LEVEL: 'info' },
      flags: ['--secret', 'LOG_LEVEL'],
    },
  );
  const { trial, getSavedPath } = readTrial(outputDirectory, await run());
  expect(trial).toMatchObject({ score: 1 });
  expect(existsSync(getSavedPath('terms.pdf'))).toBe(true);
});
