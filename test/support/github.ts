import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describeRequest } from './github-description.ts';
import { createFakeRepository, createHttpError, WORKFLOW_LOGIN } from './github-repository.ts';

const WRITE_OPERATIONS = /\/(create|update|delete|re-run)/;

function paginate(list, { page = 1, per_page = 30 }, url) {
  const size = Math.min(per_page, 100);
  const next = new URL(url);
  next.searchParams.set('page', page + 1);
  const headers = list.length > page * size ? { link: `<${next}>; rel="next"` } : {};
  return { status: 200, headers, data: list.slice((page - 1) * size, page * size) };
}

/** Starts a fake GitHub API on loopback. `invalid` collects the requests that GitHub's description does not allow. */
export async function startGitHub() {
  const { state, operations } = createFakeRepository();
  const token = 'made-up-github-token';
  const repository = 'acme/skills';
  const logins = new Map([[token, WORKFLOW_LOGIN]]);
  const [requests, invalid, failures, interruptions] = [[], [], [], []];
  const consumeMatch = (list, operation) => list.find((entry) => entry.pattern.test(operation) && entry.times-- > 0);

  function runOperation({ operation, parameters }, body, login, url) {
    if (!login) throw createHttpError(401, 'Bad credentials');
    const isOtherRepository = operation !== 'graphql' && `${parameters.owner}/${parameters.repo}` !== repository;
    if (isOtherRepository) throw createHttpError(404, 'Not Found');
    const data = operations[operation](parameters, body, login);
    if (Array.isArray(data)) return paginate(data, parameters, url);
    return { status: data === undefined ? 204 : /create|re-run/.test(operation) ? 201 : 200, data };
  }

  async function handleRequest(request) {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const body = JSON.parse((await text(request)) || 'null') ?? undefined;
    const parsedRequest =
      url.pathname === '/graphql' ? { operation: 'graphql', faults: [] } : describeRequest(request.method, url, body);
    const { operation } = parsedRequest;
    const faults =
      operation in operations ? parsedRequest.faults : [...parsedRequest.faults, 'not implemented by the fake GitHub'];
    invalid.push(...faults.map((validationError) => `${request.method} ${url.pathname}: ${validationError}`));
    const logged = { method: request.method, path: url.pathname, operation, body };
    requests.push(logged);

    await consumeMatch(interruptions, operation)?.action();
    const failure = consumeMatch(failures, operation);
    const login = logins.get(request.headers.authorization?.split(' ')[1]);
    let reply = {};
    try {
      if (faults.length > 0) throw createHttpError(422, faults.join('\n'));
      if (!failure || failure.applied) reply = runOperation(parsedRequest, body, login, url);
    } catch (error) {
      if (!error.status) throw error;
      reply = { status: error.status, data: { message: error.message } };
    }
    if (failure) reply = { ...failure, data: { message: failure.message ?? 'Refused' } };
    logged.status = reply.status;
    return reply;
  }

  const server = createServer(async (request, response) => {
    const { status, headers, data, cut } = await handleRequest(request);
    response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers });
    if (cut) response.write('[', () => response.destroy());
    else response.end(JSON.stringify(data));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  /** `failureOptions` is a status, or `{ status, message, headers, applied, cut }`. An `applied` request takes effect despite the error. */
  const fail = (pattern, failureOptions, times = Infinity) => {
    const failure = {
      pattern,
      times,
      // A client then retries a server error without a backoff.
      headers: (failureOptions.status ?? failureOptions) >= 500 ? { 'retry-after': 0 } : {},
      ...(typeof failureOptions === 'number' ? { status: failureOptions } : failureOptions),
    };
    failures.push(failure);
    return function clearFailure() {
      failure.times = 0;
    };
  };
  return {
    ...state,
    url: `http://127.0.0.1:${server.address().port}`,
    token,
    repository,
    /** Maps each token to its login. */
    logins,
    requests,
    invalid,
    fail,
    /** Rejects all writes, as GitHub does for the token of a pull request from a fork. */
    readOnly: () => fail(WRITE_OPERATIONS, { status: 403, message: 'Resource not accessible by integration' }),
    /** Runs `action` just before a request whose operation matches `pattern` is applied. */
    before: (pattern, action, times = 1) => interruptions.push({ pattern, action, times }),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** Starts a fake GitHub for one test. The test fails if any request was invalid. */
export async function startTestGitHub() {
  // Imported here because the benchmarks use this file outside Vitest.
  const { expect, onTestFinished } = await import('vitest');
  const github = await startGitHub();
  onTestFinished(() => {
    github.close();
    expect(github.invalid).toEqual([]);
  });
  return github;
}
