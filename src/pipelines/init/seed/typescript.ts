import type { SeedLanguage } from './language.ts';

const CLIENT = `export interface Item {
  id: string;
  title: string;
}

export async function getItem(baseUrl: string, id: string): Promise<Item> {
  const response = await fetch(\`\${baseUrl}/items/\${encodeURIComponent(id)}\`, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(\`The service answered \${response.status}: \${await response.text()}\`);
  return (await response.json()) as Item;
}
`;

const TESTS = `import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { after, test } from 'node:test';
import { getItem } from './client.ts';

// A stand-in, which proves nothing about your service. Delete it, and set baseUrl to the real one.
const standIn = createServer((request, response) => {
  if (request.url === '/items/1') response.end(JSON.stringify({ id: '1', title: 'First item' }));
  else response.writeHead(404).end('unknown item');
});
await once(standIn.listen(0, '127.0.0.1'), 'listening');
after(() => standIn.close());
const baseUrl = \`http://127.0.0.1:\${(standIn.address() as AddressInfo).port}\`;

test('gets an item', async () => {
  assert.deepEqual(await getItem(baseUrl, '1'), { id: '1', title: 'First item' });
});

test('passes on why the service refused', async () => {
  await assert.rejects(getItem(baseUrl, 'none'), /404: unknown item/);
});
`;

export const TYPESCRIPT: SeedLanguage = {
  title: 'TypeScript',
  test: 'npm test',
  assets(name) {
    const scripts = { test: 'node --test *.test.ts' };
    const manifest = { name, private: true, type: 'module', engines: { node: '>=26' }, scripts };
    return { 'package.json': `${JSON.stringify(manifest, null, 2)}\n`, 'client.ts': CLIENT, 'client.test.ts': TESTS };
  },
};
