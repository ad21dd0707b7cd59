import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { writeOutputFile } from '../../src/record/output-files.ts';
import { runCli } from '../support/cli.ts';
import * as make from '../support/records.ts';
import { createTemporaryDirectory } from '../support/repository.ts';

test("the HTML report embeds each saved file once, within its limits, with failing trials' files first", async () => {
  const directory = createTemporaryDirectory();
  const pathsByHash = new Map();
  function saveTrial(name, passed, contents) {
    const dir = `trials/s/c/${name}`;
    const files = Object.entries(contents).map(([path, content]) => {
      const sha256 = hash('sha256', content);
      pathsByHash.set(sha256, path);
      writeOutputFile(directory, `${dir}/files/${path}`, content);
      const text = typeof content === 'string' ? content : null;
      return { path, bytes: content.length, text, cut: false, written: true, sha256 };
    });
    return make.createAnswerTrial([passed], { dir, evidence: { files } });
  }
  const sharedImage = Buffer.alloc(9e6, 1);
  const trials = [
    saveTrial('passing', true, {
      'passing.png': Buffer.alloc(9e6, 2),
      'small.png': Buffer.from('small'),
      'notes.txt': 'The record has this text.',
      'edited.png': Buffer.from('before'),
    }),
    saveTrial('failing-1', false, { 'shared.png': sharedImage, 'oversized.png': Buffer.alloc(10e6 + 1) }),
    saveTrial('failing-2', false, { 'shared.png': sharedImage, 'failing.png': Buffer.alloc(9e6, 3) }),
  ];
  writeOutputFile(directory, 'trials/s/c/passing/files/edited.png', 'after!');
  const record = make.createRunRecord([make.createSkillResult('s', [make.createAnswerCase('c', trials)])]);
  writeOutputFile(directory, 'run.json', JSON.stringify(record));

  const { stdout } = await runCli(directory, ['report', '.', '--format', 'html']);
  const readJson = (id) => JSON.parse(stdout.split(`id="${id}">`)[1].split('</script>')[0]);
  const omissionReasons = readJson('omitted-files');
  const base64Contents = [...stdout.matchAll(/id="file-(\w+)">([^<]*)/g)].map((match) => match.slice(1));
  expect(base64Contents.map(([sha256]) => pathsByHash.get(sha256))).toEqual(['shared.png', 'failing.png', 'small.png']);
  expect(atob(base64Contents[2][1])).toBe('small');
  expect(omissionReasons.map(([sha256, reason]) => `${pathsByHash.get(sha256)} ${reason}`)).toEqual([
    'oversized.png file-limit',
    'passing.png total-limit',
    'edited.png missing',
  ]);
  expect(readJson('pdf-scripts')).toBeNull();
});
