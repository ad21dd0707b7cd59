import { createHash } from 'node:crypto';

export const WORKFLOW_LOGIN = 'github-actions[bot]';
const RESULTS_BRANCH = 'skillgate-results';

export const createHttpError = (status, message) => Object.assign(new Error(message), { status });

function requireFound(value) {
  if (value === undefined) throw createHttpError(404, 'Not Found');
  return value;
}

function requireMaxLength(text, maxLength) {
  if (text?.length > maxLength)
    throw createHttpError(422, `Validation Failed: too long (maximum is ${maxLength} characters)`);
  return text;
}

/** Implements the Git Data API. A ref update must be a fast-forward unless it is forced. */
function createGitDataApi() {
  const objects = new Map();
  const branches = new Map();
  let defaultBranchSha: string;
  const store = (object) => {
    const sha = createHash('sha1').update(JSON.stringify(object)).digest('hex');
    objects.set(sha, object);
    return sha;
  };
  const entries = (tree) => (tree ? requireFound(objects.get(tree)?.entries) : {});
  const getTreeSha = (commit) => commit && requireFound(objects.get(commit)).tree;
  const storeTree = (base, files) => {
    const added = Object.entries(files).map(([path, text]) => [path, store({ text })]);
    return store({ entries: { ...entries(base), ...Object.fromEntries(added) } });
  };
  const isDescendant = (sha, from) =>
    sha === from || objects.get(sha).parents.some((parent) => isDescendant(parent, from));

  return {
    files(branch = RESULTS_BRANCH) {
      if (!branches.has(branch)) return undefined;
      const blobs = Object.entries(entries(getTreeSha(branches.get(branch))));
      return Object.fromEntries(blobs.map(([path, sha]) => [path, objects.get(sha).text]));
    },
    commit(files, branch = RESULTS_BRANCH) {
      const tip = branches.get(branch);
      branches.set(branch, store({ tree: storeTree(getTreeSha(tip), files), parents: tip ? [tip] : [] }));
      return branches.get(branch);
    },
    /** Sets the head commit of the default branch. */
    push: (sha) => (defaultBranchSha = sha),
    operations: {
      'repos/list-commits': () => (defaultBranchSha ? [{ sha: defaultBranchSha }] : []),
      'git/get-ref': ({ ref }) => ({ object: { sha: requireFound(branches.get(ref.replace('heads/', ''))) } }),
      'git/get-commit': ({ commit_sha }) => ({ sha: commit_sha, tree: { sha: getTreeSha(commit_sha) } }),
      'git/get-tree': ({ tree_sha }) => ({
        sha: tree_sha,
        tree: Object.entries(entries(tree_sha)).map(([path, sha]) => ({ path, sha, type: 'blob' })),
      }),
      'git/get-blob': ({ file_sha }) => {
        const content = Buffer.from(requireFound(objects.get(file_sha)).text).toString('base64');
        return { encoding: 'base64', content: content.replace(/.{60}/g, '$&\n') };
      },
      'git/create-tree': (_, { base_tree, tree }) => ({
        sha: storeTree(base_tree, Object.fromEntries(tree.map(({ path, content }) => [path, content]))),
      }),
      'git/create-commit': (_, { tree, parents = [], message }) => ({ sha: store({ tree, parents, message }) }),
      'git/create-ref': (_, { ref, sha }) => {
        const branch = ref.replace('refs/heads/', '');
        if (branches.has(branch)) throw createHttpError(422, 'Reference already exists');
        branches.set(branch, sha);
        return { ref, object: { sha } };
      },
      'git/update-ref': ({ ref }, { sha, force }) => {
        const branch = ref.replace('heads/', '');
        if (!branches.has(branch)) throw createHttpError(422, 'Reference does not exist');
        if (!force && !isDescendant(sha, branches.get(branch)))
          throw createHttpError(422, 'Update is not a fast forward');
        branches.set(branch, sha);
        return { ref, object: { sha } };
      },
    },
  };
}

/** Creates the state of one repository, and its API handlers keyed by OpenAPI operation ID. */
export function createFakeRepository() {
  const [comments, issues, labels, statuses, pulls, runs] = [[], [], [], [], [], []];
  const { operations, ...branches } = createGitDataApi();
  let lastId = 1000;
  const add = (list, item) => list[list.push(item) - 1];
  const comment = (id) => requireFound(comments.find((candidate) => candidate.id === id));

  const addComment = (issue, body, login = WORKFLOW_LOGIN) =>
    add(comments, { id: ++lastId, issue, body: requireMaxLength(body, 65_536), user: { login } });
  const addIssue = ({ title = 'An issue', body = null, labels = [], login = WORKFLOW_LOGIN, ...rest }) =>
    add(issues, {
      number: Math.max(0, ...[...issues, ...pulls].map(({ number }) => number)) + 1,
      title: requireMaxLength(title, 256),
      body: requireMaxLength(body, 65_536),
      state: 'open',
      labels: labels.map((name) => ({ name })),
      user: { login },
      ...rest,
    });
  /** Adding an existing `number` simulates a push to that pull request. */
  const addPull = ({ number, head, base }) => {
    pulls.unshift({ number, head: { sha: head }, base: { sha: base } });
  };
  const addRun = (run) => add(runs, { event: 'pull_request', status: 'completed', conclusion: 'failure', ...run });

  return {
    state: { comments, issues, labels, statuses, ...branches, addComment, addIssue, addPull, addRun },
    operations: {
      ...operations,
      graphql: (_, __, login) => ({ data: { viewer: { login } } }),
      'pulls/get': ({ pull_number }) => requireFound(pulls.find(({ number }) => number === pull_number)),
      'issues/list-comments': ({ issue_number }) => comments.filter(({ issue }) => issue === issue_number),
      'issues/create-comment': ({ issue_number }, { body }, login) => addComment(issue_number, body, login),
      'issues/update-comment': ({ comment_id }, { body }) =>
        Object.assign(comment(comment_id), { body: requireMaxLength(body, 65_536) }),
      'issues/delete-comment': ({ comment_id }) => void comments.splice(comments.indexOf(comment(comment_id)), 1),
      'issues/list-for-repo': ({ state = 'open', creator }) =>
        issues.filter((issue) => issue.state === state && (!creator || issue.user.login === creator)).reverse(),
      'issues/create': (_, issue, login) => addIssue({ ...issue, login }),
      'issues/update': ({ issue_number }, change) => {
        requireMaxLength(change.title, 256);
        requireMaxLength(change.body, 65_536);
        return Object.assign(requireFound(issues.find(({ number }) => number === issue_number)), change);
      },
      'issues/create-label': (_, label) => {
        if (labels.some(({ name }) => name === label.name))
          throw createHttpError(422, 'Validation Failed: already_exists');
        return add(labels, label);
      },
      'actions/list-workflow-runs': ({ workflow_id, head_sha, event }) => ({
        workflow_runs: runs
          .filter((run) => run.workflow === workflow_id && run.head === head_sha && run.event === event)
          .reverse(),
      }),
      'actions/re-run-workflow-failed-jobs': ({ run_id }) =>
        Object.assign(requireFound(runs.find(({ id }) => id === run_id)), { status: 'queued', conclusion: null }),
      'repos/create-commit-status': ({ sha }, status, login) =>
        add(statuses, { ...status, description: requireMaxLength(status.description, 140), sha, creator: { login } }),
      'repos/list-commit-statuses-for-ref': ({ ref }) => statuses.filter(({ sha }) => sha === ref).reverse(),
    },
  };
}
