import { type GitHub, NO_RETRY, retryOperation } from './client.ts';
import { ignoreHttpStatus, type Result, tryGitHubOperation } from './errors.ts';
import {
  getIssueSubject,
  type IssueOperation,
  isScriptedIssue,
  type OpenIssue,
  planIssues,
  type WeeklyRun,
} from './issue-plan.ts';

const LABEL = { name: 'eval-failure', color: 'd73a4a', description: 'Found by the scheduled run of the skill evals' };

/** Lists the open issues that start with the marker and that this token created, regardless of their title and labels. */
async function listOwnIssues(github: GitHub): Promise<OpenIssue[]> {
  const query = { ...github.repo, state: 'open', creator: await github.getLogin(), per_page: 100 } as const;
  const issues = await github.paginate(github.rest.issues.listForRepo, query);
  return issues.flatMap(({ number, title, body, pull_request }) => {
    const subject = getIssueSubject(body ?? '');
    return subject && body && !pull_request ? [{ number, subject, body, scripted: isScriptedIssue(title, body) }] : [];
  });
}

/** Returns the issue's number. */
async function applyIssueOperation({ rest: { issues }, repo }: GitHub, operation: IssueOperation): Promise<number> {
  if (operation.kind === 'opened') {
    return (await issues.create({ ...repo, ...operation.text, labels: [LABEL.name], ...NO_RETRY })).data.number;
  }
  const issue = { ...repo, issue_number: operation.number };
  if (operation.kind === 'updated') await issues.update({ ...issue, ...operation.text });
  else {
    await issues.update({ ...issue, state: 'closed', state_reason: operation.reason });
    // A locked issue rejects comments, so an error is ignored.
    await issues.createComment({ ...issue, body: operation.comment, ...NO_RETRY }).catch(ignoreHttpStatus());
  }
  return operation.number;
}

/** Keeps one issue for each regressed skill, and one for a run that could not measure. */
export function syncIssues(github: GitHub, run: WeeklyRun): Promise<Result<Record<IssueOperation['kind'], number[]>>> {
  const issueNumbers: Record<IssueOperation['kind'], number[]> = { opened: [], updated: [], closed: [] };
  const applyIssuePlan = async () => {
    const operations = planIssues(await listOwnIssues(github), run);
    if (operations.some(({ kind }) => kind === 'opened')) {
      // 422 means that the label exists.
      await github.rest.issues.createLabel({ ...github.repo, ...LABEL }).catch(ignoreHttpStatus(422));
    }
    for (const operation of operations) issueNumbers[operation.kind].push(await applyIssueOperation(github, operation));
    return issueNumbers;
  };
  const requirements = { failureSummary: `The ${LABEL.name} issues are not up to date`, permission: 'issues: write' };
  return tryGitHubOperation(github, requirements, () => retryOperation(applyIssuePlan));
}
