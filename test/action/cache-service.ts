import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** GitHub's cache service on loopback, in the protocol of GitHub Enterprise Server. */
export async function startCacheService() {
  const entries = [];
  const service = { entries, lookups: 0, status: 200 };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const body = await buffer(request);
    const entry = entries[/\d+$/.exec(pathname)?.[0] - 1];
    const json = (value) => response.writeHead(value ? 200 : 204).end(JSON.stringify(value));
    if (service.status !== 200) return response.writeHead(service.status).end();
    if (request.method === 'PATCH') return json(Object.assign(entry, { archive: body }) && {});
    if (request.method === 'POST') return json(entry ? {} : { cacheId: entries.push(JSON.parse(body)) });
    if (entry) return response.end(entry.archive);

    service.lookups++;
    const newest = (prefix) =>
      entries.findLastIndex(({ key, version }) => key.startsWith(prefix) && version === searchParams.get('version'));
    const id = (searchParams.get('keys') ?? '')
      .split(',')
      .map((prefix) => newest(prefix) + 1)
      .find(Boolean);
    json(id && { cacheKey: entries[id - 1].key, archiveLocation: `${url}archives/${id}` });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  return Object.assign(service, { env: { ACTIONS_CACHE_URL: url, ACTIONS_RUNTIME_TOKEN: 'made-up-runtime-token' } });
}
