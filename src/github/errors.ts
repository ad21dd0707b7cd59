/** The result of a GitHub operation. A failure is returned as data, so that it is reported and never changes a verdict. */
export type Result<T> = { ok: true; value: T } | { ok: false; cause: string; remedy: string };

/** The parts of Octokit's error that we read. A network error has the status 500 and no response. */
interface RequestError extends Error {
  status: number;
  request: { request?: { retries?: number } };
  response?: { headers: Record<string, string | undefined> };
}

export function isRequestError(error: unknown, ...statuses: number[]): error is RequestError {
  if (!(error instanceof Error && 'status' in error && 'request' in error)) return false;
  return statuses.length === 0 || statuses.includes(Number(error.status));
}

/** Returns a `.catch` handler that maps these HTTP statuses, or any if none is given, to undefined. */
export function ignoreHttpStatus(...statuses: number[]) {
  return (error: unknown): undefined => {
    if (!isRequestError(error, ...statuses)) throw error;
  };
}

/** An error that has a more specific remedy than its HTTP status implies. */
export class GitHubOperationError extends Error {
  readonly remedy: string;

  constructor(cause: string, remedy: string) {
    super(cause);

    this.remedy = remedy;
  }
}

const RETRY_REMEDY = 'Run the job again later.';

function describeError(error: unknown, permission: string): [cause: string, remedy: string] {
  if (error instanceof GitHubOperationError) return [error.message, error.remedy];
  // An outage can answer with a whole HTML page.
  const message = (error instanceof Error ? error.message : String(error)).replace(/\s+/g, ' ').slice(0, 200);
  if (!isRequestError(error)) return [message, RETRY_REMEDY];
  if (!error.response) return [`GitHub could not be reached (${message})`, RETRY_REMEDY];

  const { status, response } = error;
  const responseSummary = `(${status}: ${message})`;
  if (status === 429 || /rate limit/i.test(message) || response.headers['x-ratelimit-remaining'] === '0') {
    return [
      `the token has reached GitHub's rate limit ${responseSummary}`,
      'Run the job again once the limit has reset.',
    ];
  }
  if (status === 401)
    return [`GitHub rejected the token ${responseSummary}`, 'Pass a valid github-token, or leave it out.'];
  if (status === 403 || status === 404) {
    return [`the token lacks the permission ${responseSummary}`, `Add "${permission}" to the workflow's permissions.`];
  }
  if (status === 410) {
    return [
      `issues are switched off in this repository ${responseSummary}`,
      'Switch them on under Settings > General.',
    ];
  }
  return [`GitHub answered with an error ${responseSummary}`, RETRY_REMEDY];
}

/** Runs `operation`, which needs `permission`. The cause of a failure starts with `failureSummary`. */
export async function tryGitHubOperation<T>(
  { hasToken }: { hasToken: boolean },
  { failureSummary, permission }: { failureSummary: string; permission: string },
  operation: () => Promise<T>,
): Promise<Result<T>> {
  try {
    if (!hasToken) throw new GitHubOperationError('github-token is empty', "Leave it out to use the job's own token.");
    return { ok: true, value: await operation() };
  } catch (error) {
    const [cause, remedy] = describeError(error, permission);
    return { ok: false, cause: `${failureSummary}: ${cause}.`, remedy };
  }
}
