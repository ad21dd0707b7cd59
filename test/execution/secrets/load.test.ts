import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadGrantedSecrets, parseSecrets } from '../../../src/execution/secrets/load.ts';
import { createCleanEnvironment } from '../../support/cli.ts';
import { createRepository, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

test.each([
  ['A=1\n\n# comment\n  export B = two words  \n', { A: '1', B: 'two words' }],
  ['A=1\r\nB=2\rC=3', { A: '1', B: '2', C: '3' }],
  ['A=\nB=2\nC= \nD=4\nE=""', { B: '2', D: '4' }],
  ['A=1\n  # indented=comment\n \nB=2\n# last=comment', { A: '1', B: '2' }],
  ['A=a#b # comment\nB="a # b" # "comment"', { A: 'a#b', B: 'a # b' }],
  ['A=#a\nB=b==', { A: '#a', B: 'b==' }],
  ['A="one\ntwo: 2\n  three=3\n" # comment\nB=2', { A: 'one\ntwo: 2\n  three=3\n', B: '2' }],
  ['A=\'{\n  "a": "b"\n}\'', { A: '{\n  "a": "b"\n}' }],
  [String.raw`A="a\r\nb"`, { A: 'a\r\nb' }],
  [String.raw`A='a\nb\'`, { A: 'a\\nb\\' }],
  [String.raw`A="a\"b"`, { A: 'a\\"b' }],
  ['A="{"a":"b"}"\nB={"a":"b"}', { A: '{"a":"b"}', B: '{"a":"b"}' }],
  ["A='a'b\nB=it's", { A: "'a'b", B: "it's" }],
  ['A="unclosed\nB=2', { A: '"unclosed', B: '2' }],
])('parses %j', (source, expected) => {
  expect(parseSecrets(source, '.env')).toEqual(expected);
});

test.each([
  ['A: secret', 1],
  ['A=1\nB: secret\nC=3', 2],
  ['A=1\nB: secret==', 2],
  ['A=secret\nsecret', 2],
])('rejects %j by line number, without the content of the line', (source, lineNumber) => {
  expect(() => parseSecrets(source, '.env')).toThrow(
    new RegExp(`^\\.env:${lineNumber}: expected NAME=value(?!.*secret)`),
  );
});

test('an env file may be a symbolic link, unless the link is committed and leaves the repository', () => {
  const [repo, hostDirectory] = [createRepository({ 'inside.env': 'A=inside' }), createTemporaryDirectory()];
  writeFiles(hostDirectory, { 'host.env': 'A=host' });
  symlinkSync(join(hostDirectory, 'host.env'), join(repo.dir, '.env'));
  symlinkSync(hostDirectory, join(repo.dir, 'config'));
  symlinkSync('inside.env', join(repo.dir, 'alias.env'));
  const readSecrets = (file) =>
    loadGrantedSecrets({ 'env-file': [file], secret: [] }, createCleanEnvironment(), repo.dir);
  expect(readSecrets('.env')).toEqual({ A: 'host' });

  repo.commit();
  expect(readSecrets('alias.env')).toEqual({ A: 'inside' });
  expect(() => readSecrets('.env')).toThrow('committed symbolic link');
  expect(() => readSecrets('config/host.env')).toThrow('committed symbolic link');
});
