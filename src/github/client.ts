import { setTimeout as sleep } from 'node:timers/promises';
import { defaults, GitHub as Toolkit } from '@actions/github/lib/utils';
import { isRequestError, type Result, tryGitHubOperation } from './errors.ts';

const MAX_RETRIES = 2;
const MAX_RATE_LIMIT_RETRIES = 3;
/** The longest wait before a retry after a server error. */
const MAX_RETRY_DELAY_SECONDS = 10;
const REQUEST_TIMEOUT_MS = 30_000;
/** The total time that a client may wait for rate limits. */
const RATE_LIMIT_BUDGET_SECONDS = 130;
/** GitHub's documented minimum wait after a secondary rate limit without `Retry-After`. */
const DEFAULT_RETRY_AFTER_SECONDS = 60;
/** A burst of this many writes, then one per second, stays within GitHub's limit of 80 creations per minute. */
const UNPACED_WRITES = 20;

/** Reads the body too, so that a stalled or truncated body is retried. Octokit would parse it as an empty list. */
async function fetchWithBody(url: string, init: RequestInit): Promise<Response> {
  const proxyFetch = defaults.request?.fetch as typeof fetch;
  const response = await proxyFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  const { status, headers } = response;
  return new Response(response.body && (await response.arrayBuffer()), { status, headers: [...headers] });
}

/** Returns the delay that GitHub requires if `error` is a rate limit, and otherwise undefined. */
function getRateLimitDelaySeconds(error: unknown): number | undefined {
  if (!isRequestError(error, 403, 429) || !error.response) return undefined;
  const { headers } = error.response;
  const retryAfterSeconds = Number(headers['retry-after']);
  if (retryAfterSeconds >= 0) return Math.max(retryAfterSeconds, 1);
  if (headers['x-ratelimit-remaining'] === '0') {
    const secondsUntilReset = Math.ceil(Number(headers['x-ratelimit-reset']) - Date.now() / 1000);
    return secondsUntilReset > 0 ? secondsUntilReset + 1 : 1;
  }
  return /\bsecondary rate\b/i.test(error.message) ? DEFAULT_RETRY_AFTER_SECONDS : undefined;
}

const isTransientError = (error: unknown) => isRequestError(error) && (error.status >= 500 || error.status === 429);

/** Waits for the delay in the `Retry-After` header of a transient `error`, or else backs off quadratically. */
function waitForRetry(error: unknown, attemptCount: number): Promise<void> {
  const retryAfterSeconds = Number(isRequestError(error) ? error.response?.headers['retry-after'] : undefined);
  const delaySeconds =
    retryAfterSeconds >= 0 ? Math.min(retryAfterSeconds, MAX_RETRY_DELAY_SECONDS) : attemptCount ** 2;
  return sleep(1000 * delaySeconds);
}

/** Paces the writes of `octokit`, waits for rate limits, and retries transient errors up to `request.retries` times. */
function addRetryHook(octokit: InstanceType<typeof Toolkit>): void {
  let remainingBudgetSeconds = RATE_LIMIT_BUDGET_SECONDS;
  let writeCount = 0;
  octokit.hook.wrap('request', async (sendRequest, options) => {
    const maxRetries: number = options.request?.retries ?? MAX_RETRIES;
    for (let attemptCount = 1; ; attemptCount++) {
      if (options.method !== 'GET' && ++writeCount > UNPACED_WRITES) await sleep(1000);
      try {
        return await sendRequest(options);
      } catch (error) {
        const delaySeconds = getRateLimitDelaySeconds(error);
        if (delaySeconds === undefined) {
          if (!isTransientError(error) || attemptCount > maxRetries) throw error;
          await waitForRetry(error, attemptCount);
        } else {
          // A rate-limited request had no effect, so it is safe to resend even with `retries: 0`.
          if (delaySeconds > remainingBudgetSeconds || attemptCount > MAX_RATE_LIMIT_RETRIES) throw error;
          remainingBudgetSeconds -= delaySeconds;
          await sleep(1000 * delaySeconds);
        }
      }
    }
  });
}

export function createClient({ token, apiUrl, repository }: { token: string; apiUrl: string; repository: string }) {
  const octokit = new Toolkit({
    auth: token,
    baseUrl: apiUrl.replace(/\/$/, ''),
    userAgent: 'skillgate',
    request: { fetch: fetchWithBody },
  });
  addRetryHook(octokit);
  const [owner = '', repo = ''] = repository.split('/');
  let login: string | undefined;
  return {
    rest: octokit.rest,
    paginate: octokit.paginate,
    repo: { owner, repo },
    hasToken: token !== '',
    /** Returns the token's login. It uses GraphQL, because `GET /user` rejects a job's token. */
    async getLogin(): Promise<string> {
      login ??= (await octokit.graphql<{ viewer: { login: string } }>('{ viewer { login } }')).viewer.login;
      return login;
    },
  };
}
export type GitHub = ReturnType<typeof createClient>;

/** Options for a non-idempotent request, which may have taken effect although it failed. */
export const NO_RETRY = { request: { retries: 0 } };

/** Runs `operation` again if one of its `NO_RETRY` requests has a transient error. `operation` must read before it creates. */
export async function retryOperation<T>(operation: () => Promise<T>): Promise<T> {
  for (let attemptCount = 1; ; attemptCount++) {
    try {
      return await operation();
    } catch (error) {
      const wasSentOnce = isRequestError(error) && error.request.request?.retries === 0;
      if (!wasSentOnce || !isTransientError(error) || attemptCount > MAX_RETRIES) throw error;
      await waitForRetry(error, attemptCount);
    }
  }
}

/** Reads the commits at a pull request's head and base. */
export function readPullRequest(github: GitHub, number: number): Promise<Result<{ head: string; base: string }>> {
  const requirements = { failureSummary: `Pull request #${number} could not be read`, permission: 'contents: read' };
  return tryGitHubOperation(github, requirements, async () => {
    const { data } = await github.rest.pulls.get({ ...github.repo, pull_number: number });
    return { head: data.head.sha, base: data.base.sha };
  });
}
