name: skillgate
description: Runs the evals of the Agent Skills that a change affects, and blocks the change if it breaks one.
branding: { icon: check-circle, color: green }

# Settings have no default here, because a default would override skillgate.yaml.
inputs:
  anthropic-api-key:
    description: Anthropic API key, for Claude Code and the judge.
  claude-code-oauth-token:
    description: Claude subscription token, to use instead of the API key.
  anthropic-base-url:
    description: Base URL of a gateway in front of the Anthropic API.
  openai-api-key:
    description: OpenAI API key, for Codex.
  gemini-api-key:
    description: Gemini API key, for Gemini CLI.
  github-token:
    description: Token that is used to write the comment, the issues and the history.
    default: ${{ github.token }}
  secrets:
    description: NAME=value lines. Each variable is granted to the cases that list it as a secret.
  skills:
    description: Names or paths of skills. Only these skills are evaluated.
  mode:
    description: Use run to evaluate skills, check for the static checks only, verify for the reference tests of seed skills, or coverage to annotate the changed lines that no eval guards.
    default: run
  path:
    description: Path of the repository's checkout, relative to the workspace.

  # generated: provider-inputs (edit src/execution/providers/services/, then run "npm run schemas")
  anthropic-custom-headers:
    description: "Headers to add to every request for Claude, as one Name: value per line."
  anthropic-federation-rule-id:
    description: ID of the federation rule that accepts the job's OIDC token instead of an API key.
  anthropic-organization-id:
    description: UUID of the Anthropic organization that owns the federation rule.
  anthropic-service-account-id:
    description: ID of the Anthropic service account that the federation rule targets.
  anthropic-workspace-id:
    description: ID of the Anthropic workspace, if the federation rule covers several.
  aws-region:
    description: AWS region of Amazon Bedrock.
  aws-role-arn:
    description: ARN of the IAM role to assume with the job's OIDC token.
  bedrock-api-key:
    description: Amazon Bedrock API key, to use instead of AWS credentials.
  vertex-project-id:
    description: ID of the Google Cloud project for Vertex AI.
  vertex-region:
    description: Region of Vertex AI, such as global or us-east5.
  google-workload-identity-provider:
    description: Full name of the workload identity provider that accepts the job's OIDC token.
  google-service-account:
    description: Email address of a Google service account to impersonate with that identity.
  foundry-resource:
    description: Name of the Microsoft Foundry resource.
  azure-client-id:
    description: Client ID of the Microsoft Entra application that accepts the job's OIDC token.
  azure-tenant-id:
    description: ID of the Microsoft Entra tenant of that application.
  foundry-api-key:
    description: Microsoft Foundry API key, to use instead of Azure credentials.
  # end generated

  # generated: setting-inputs (edit src/settings/schema.ts, then run "npm run schemas")
  threshold:
    description: Lowest score that passes, from 0 to 1.
  fail-on:
    description: "What blocks the merge: any of threshold, regression and weakened-evals, or none."
  require-evals:
    description: Fail the run if a selected skill has no evals.
  agent:
    description: "Agent that runs the cases: claude, codex, gemini or copilot. If you list several, each is gated separately."
  agent-command:
    description: Shell command to use as the agent. It reads the prompt from stdin and writes its reply to stdout.
  model:
    description: Model that the agent uses. If you list several, each is gated separately. With several agents, write AGENT:MODEL.
  judge-model:
    description: Model that the judge uses.
  trials:
    description: Number of trials per case. If it is not set, trials are added until the verdict is clear.
  baseline:
    description: "What to compare the skill with: none, no-skill (the agent without the skill) or base (the base revision's skill)."
  concurrency:
    description: Maximum number of trials that run at the same time.
  timeout:
    description: Seconds that the agent may take in one trial. Each setup or test command has the same timeout.
  max-cost:
    description: Budget for the whole run, across all shards, in US dollars.
  max-trial-cost:
    description: Budget for one trial, in US dollars.
  exclude:
    description: Globs of skill directories and eval files to ignore.
  shared:
    description: Globs of paths that every skill depends on. A change to one selects all skills.
  ignore-rules:
    description: Ids of the warnings that check and the reports leave out.
  case:
    description: Run only the cases with these ids or names.
  secret:
    description: Names of environment variables to grant to the cases that list them as secrets.
  env-file:
    description: Files of NAME=value lines. Each variable is granted to the cases that list it as a secret.
  readable:
    description: Additional paths that trials may read, such as the script of a command agent.
  allow-host:
    description: Hosts on loopback or a private network that trials may reach, as HOST or HOST:PORT. * shares the machine's network.
  provider:
    description: "Service that serves Claude: anthropic, bedrock, vertex or foundry."
  shard:
    description: Run only shard I of N, written as I/N.
  out:
    description: Output directory for the run record, the reports and the files of each trial.
  cache-dir:
    description: Directory in which trials and grades are cached.
  no-cache:
    description: Do not read or write the cache.
  no-sandbox:
    description: Run trials without the sandbox, with all the access that your user has.
  # end generated

  received:
    description: For the reusable workflow only. Directory that holds the plan and the records of the shards.
  shards-result:
    description: For the reusable workflow only. Result of the shard jobs.
  report-url:
    description: For the reusable workflow only. URL of the uploaded HTML report.

outputs:
  status:
    description: Status of the run, which is passed, failed, not-measured or no-evals.
  record:
    description: Path of the run record.
  report:
    description: Path of the HTML report.
  junit:
    description: Path of the JUnit report.
  out:
    description: Output directory, which holds the record, the reports and the files of each trial.
  id:
    description: For the reusable workflow only. Identifier in the names of this attempt's artifacts.
  shards:
    description: For the reusable workflow only. Job matrix of the shards.
  oidc:
    description: For the reusable workflow only. Whether the shards need GitHub's OIDC token.
  handover:
    description: For the reusable workflow only. Directory to pass to later jobs.
  skills:
    description: For the reusable workflow only. Number of results in the record.

runs:
  using: node24
  main: dist/action.js
