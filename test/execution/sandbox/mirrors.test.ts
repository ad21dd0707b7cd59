// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how an .npmrc names a variable

import { expect, it } from 'vitest';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createTestSandbox } from '../../support/sandbox.ts';

function behind(files, env = {}, options = {}) {
  const HOME = createTemporaryDirectory();
  writeFiles(HOME, files);
  return createTestSandbox({ env: { HOME, ...env }, ...options });
}

const NPMRC = [
  '; the mirror',
  'registry = https://me:CANARY@mirror.invalid/npm/?token=CANARY',
  '@team:registry="https://${MIRROR}/${NPM_TOKEN}/"',
  '//mirror.invalid/npm/:_authToken=CANARY',
  '_auth=CANARY',
  'key=CANARY',
  'https-proxy=http://me:p%40ssword@proxy.invalid',
].join('\n');

it.each([
  ['as it is', NPMRC],
  ['with a byte order mark and CRLF', `\ufeff${NPMRC.replaceAll('\n', '\r\n')}`],
])("takes the mirrors from an .npmrc saved %s, and names the proxy's password as a secret", async (_, text) => {
  const sandbox = await behind({ '.npmrc': text }, { MIRROR: 'team.invalid', NPM_TOKEN: 'CANARY' });
  expect((await sandbox.output('cat ~/.npmrc')).split('\n')).toEqual([
    'registry=https://mirror.invalid/npm/',
    '@team:registry=https://team.invalid/${NPM_TOKEN}/',
    'https-proxy=http://me:p%40ssword@proxy.invalid',
  ]);
  expect(Object.values(sandbox.sandboxFactory.secrets)).toEqual(['p@ssword']);
});

it("takes nothing from the repository's .npmrc", async () => {
  const root = createTemporaryDirectory();
  writeFiles(root, { '.npmrc': 'registry=https://CANARY.invalid/' });
  expect(await (await behind({}, {}, { root })).output('env; grep -r "" ~')).not.toContain('CANARY');
});

it('names a broken settings file and its line, without quoting it', async () => {
  const opening = behind({ '.config/uv/uv.toml': '\nindex-url = "https://me:CANARY@mirror.invalid' });
  await expect(opening).rejects.toThrow(/^\S+uv\.toml:2 cannot be read, [^@]*$/);
});

it("keeps the versions that a version manager's shims go by", async () => {
  expect(await (await behind({ '.tool-versions': 'nodejs 24' })).output('cat ~/.tool-versions')).toBe('nodejs 24');
});
