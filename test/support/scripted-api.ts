import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * Serves one model API on loopback for one test. `script` has the same signature as in demo/scripted-model.ts.
 * `parseRequest` extracts a request's fields, and `createEvents` encodes a response as stream events.
 */
export async function startScriptedApi({ parseRequest, createEvents }, script) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    response.setHeader('x-skillgate-scripted', 'true');
    const body = await json(incoming).catch(() => undefined);
    const parsedRequest = body && parseRequest(incoming.url, body);
    if (!parsedRequest) return void response.writeHead(404).end();
    const request = { path: incoming.url, headers: incoming.headers, body, ...parsedRequest };
    const id = requests.push(request);
    const answer = (await script(request)) ?? { text: 'Done.' };
    const sendJson = (status, value) =>
      response.writeHead(status, { 'content-type': 'application/json', ...answer.headers }).end(JSON.stringify(value));

    if (answer.status) return void sendJson(answer.status, { error: answer.error });
    if (answer.fault === 'hang') return;
    const streamEvents = createEvents(answer, request, id);
    if (!request.streamed) return void sendJson(200, streamEvents.at(-1));
    const frames = streamEvents.map((event) => `data: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (answer.fault === 'cut') response.write(frames[0], () => response.destroy());
    else response.end(frames.join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}
