# The reusable workflow. It only wires up modes of the Action; docs/github.md describes it.
name: skillgate

on:
  workflow_call:
    inputs:
      skills: { type: string, description: Names or paths of skills. Only these skills are evaluated. }
      anthropic-base-url: { type: string, description: Base URL of a gateway in front of the Anthropic API. }
      setup: { type: string, description: Shell command that each shard runs in the checkout before its trials. }
      runs-on: { type: string, default: ubuntu-latest, description: Label of the runners to use. }
      # generated: provider-inputs (edit src/execution/providers/services/, then run "npm run schemas")
      anthropic-federation-rule-id:
        type: string
        description: ID of the federation rule that accepts the job's OIDC token instead of an API key.
      anthropic-organization-id:
        type: string
        description: UUID of the Anthropic organization that owns the federation rule.
      anthropic-service-account-id:
        type: string
        description: ID of the Anthropic service account that the federation rule targets.
      anthropic-workspace-id:
        type: string
        description: ID of the Anthropic workspace, if the federation rule covers several.
      aws-region:
        type: string
        description: AWS region of Amazon Bedrock.
      aws-role-arn:
        type: string
        description: ARN of the IAM role to assume with the job's OIDC token.
      vertex-project-id:
        type: string
        description: ID of the Google Cloud project for Vertex AI.
      vertex-region:
        type: string
        description: Region of Vertex AI, such as global or us-east5.
      google-workload-identity-provider:
        type: string
        description: Full name of the workload identity provider that accepts the job's OIDC token.
      google-service-account:
        type: string
        description: Email address of a Google service account to impersonate with that identity.
      foundry-resource:
        type: string
        description: Name of the Microsoft Foundry resource.
      azure-client-id:
        type: string
        description: Client ID of the Microsoft Entra application that accepts the job's OIDC token.
      azure-tenant-id:
        type: string
        description: ID of the Microsoft Entra tenant of that application.
      # end generated
      # generated: setting-inputs (edit src/settings/schema.ts, then run "npm run schemas")
      threshold:
        type: string
        description: Lowest score that passes, from 0 to 1.
      fail-on:
        type: string
        description: "What blocks the merge: any of threshold, regression and weakened-evals, or none."
      require-evals:
        type: boolean
        description: Fail the run if a selected skill has no evals.
      agent:
        type: string
        description: "Agent that runs the cases: claude, codex, gemini or copilot. If you list several, each is gated separately."
      agent-command:
        type: string
        description: Shell command to use as the agent. It reads the prompt from stdin and writes its reply to stdout.
      model:
        type: string
        description: Model that the agent uses. If you list several, each is gated separately. With several agents, write AGENT:MODEL.
      judge-model:
        type: string
        description: Model that the judge uses.
      trials:
        type: string
        description: Number of trials per case. If it is not set, trials are added until the verdict is clear.
      baseline:
        type: string
        description: "What to compare the skill with: none, no-skill (the agent without the skill) or base (the base revision's skill)."
      concurrency:
        type: string
        description: Maximum number of trials that run at the same time.
      timeout:
        type: string
        description: Seconds that the agent may take in one trial. Each setup or test command has the same timeout.
      max-cost:
        type: string
        description: Budget for the whole run, across all shards, in US dollars.
      max-trial-cost:
        type: string
        description: Budget for one trial, in US dollars.
      exclude:
        type: string
        description: Globs of skill directories and eval files to ignore.
      shared:
        type: string
        description: Globs of paths that every skill depends on. A change to one selects all skills.
      ignore-rules:
        type: string
        description: Ids of the warnings that check and the reports leave out.
      case:
        type: string
        description: Run only the cases with these ids or names.
      readable:
        type: string
        description: Additional paths that trials may read, such as the script of a command agent.
      allow-host:
        type: string
        description: Hosts on loopback or a private network that trials may reach, as HOST or HOST:PORT. * shares the machine's network.
      provider:
        type: string
        description: "Service that serves Claude: anthropic, bedrock, vertex or foundry."
      no-cache:
        type: boolean
        description: Do not read or write the cache.
      no-sandbox:
        type: boolean
        description: Run trials without the sandbox, with all the access that your user has.
      # end generated
    secrets:
      anthropic-api-key: { description: Anthropic API key for Claude Code and the judge. }
      claude-code-oauth-token: { description: "Claude subscription token, to use instead of the API key." }
      openai-api-key: { description: OpenAI API key for Codex. }
      gemini-api-key: { description: Gemini API key for Gemini CLI. }
      secrets: { description: NAME=value lines. Each variable is granted to the cases that list it as a secret. }
      # generated: provider-secrets (edit src/execution/providers/services/, then run "npm run schemas")
      anthropic-custom-headers:
        description: "Headers to add to every request for Claude, as one Name: value per line."
      bedrock-api-key:
        description: Amazon Bedrock API key, to use instead of AWS credentials.
      foundry-api-key:
        description: Microsoft Foundry API key, to use instead of Azure credentials.
      # end generated
    outputs:
      status:
        description: Status of the run, which is passed, failed, not-measured or no-evals.
        value: ${{ jobs.gate.outputs.status }}

# Only a pull request's runs replace each other. Every push must reach the history.
concurrency:
  group: skillgate-${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ${{ inputs.runs-on }}
    permissions:
      contents: read
    outputs:
      id: ${{ steps.plan.outputs.id }}
      shards: ${{ steps.plan.outputs.shards }}
      oidc: ${{ steps.plan.outputs.oidc }}
    steps:
      # In a called workflow, "./" is the caller's workspace, so the Action has to be checked out there.
      - name: Check out skillgate
        uses: actions/checkout@v7
        with:
          repository: ${{ job.workflow_repository || 'skillgate/skillgate' }}
          ref: ${{ job.workflow_sha || 'v1' }}
          path: skillgate
          sparse-checkout: dist
          persist-credentials: false
      - uses: actions/checkout@v7
        with: { path: repository, fetch-depth: 2, persist-credentials: false }
      - id: plan
        uses: ./skillgate
        with:
          mode: plan
          path: repository
          skills: ${{ inputs.skills }}
          # generated: setting-values (edit src/settings/schema.ts, then run "npm run schemas")
          threshold: ${{ inputs.threshold }}
          fail-on: ${{ inputs.fail-on }}
          require-evals: ${{ inputs.require-evals || '' }}
          agent: ${{ inputs.agent }}
          agent-command: ${{ inputs.agent-command }}
          model: ${{ inputs.model }}
          judge-model: ${{ inputs.judge-model }}
          trials: ${{ inputs.trials }}
          baseline: ${{ inputs.baseline }}
          concurrency: ${{ inputs.concurrency }}
          timeout: ${{ inputs.timeout }}
          max-cost: ${{ inputs.max-cost }}
          max-trial-cost: ${{ inputs.max-trial-cost }}
          exclude: ${{ inputs.exclude }}
          shared: ${{ inputs.shared }}
          ignore-rules: ${{ inputs.ignore-rules }}
          case: ${{ inputs.case }}
          readable: ${{ inputs.readable }}
          allow-host: ${{ inputs.allow-host }}
          provider: ${{ inputs.provider }}
          no-cache: ${{ inputs.no-cache || '' }}
          no-sandbox: ${{ inputs.no-sandbox || '' }}
          # end generated
          # Only to learn which keys there are: without one, no shard starts.
          anthropic-api-key: ${{ secrets.anthropic-api-key }}
          claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
          openai-api-key: ${{ secrets.openai-api-key }}
          gemini-api-key: ${{ secrets.gemini-api-key }}
          # generated: plan-provider-values (edit src/execution/providers/services/, then run "npm run schemas")
          anthropic-custom-headers: ${{ secrets.anthropic-custom-headers }}
          anthropic-federation-rule-id: ${{ inputs.anthropic-federation-rule-id }}
          anthropic-organization-id: ${{ inputs.anthropic-organization-id }}
          anthropic-service-account-id: ${{ inputs.anthropic-service-account-id }}
          anthropic-workspace-id: ${{ inputs.anthropic-workspace-id }}
          aws-region: ${{ inputs.aws-region }}
          aws-role-arn: ${{ inputs.aws-role-arn }}
          bedrock-api-key: ${{ secrets.bedrock-api-key }}
          vertex-project-id: ${{ inputs.vertex-project-id }}
          vertex-region: ${{ inputs.vertex-region }}
          google-workload-identity-provider: ${{ inputs.google-workload-identity-provider }}
          google-service-account: ${{ inputs.google-service-account }}
          foundry-resource: ${{ inputs.foundry-resource }}
          azure-client-id: ${{ inputs.azure-client-id }}
          azure-tenant-id: ${{ inputs.azure-tenant-id }}
          foundry-api-key: ${{ secrets.foundry-api-key }}
          # end generated
      # Also after a failure, so that the gate can say what is wrong with the settings.
      - if: ${{ !cancelled() && steps.plan.outputs.handover }}
        uses: actions/upload-artifact@v7
        with:
          name: skillgate-${{ steps.plan.outputs.id }}-plan
          path: ${{ steps.plan.outputs.handover }}

  shard:
    needs: plan
    if: needs.plan.outputs.shards != '[]' && needs.plan.outputs.oidc != 'true'
    runs-on: ${{ inputs.runs-on }}
    permissions:
      contents: read
    strategy: &shard-strategy
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards || '[0]') }}
    steps: &shard-steps
      - name: Check out skillgate
        uses: actions/checkout@v7
        with:
          repository: ${{ job.workflow_repository || 'skillgate/skillgate' }}
          ref: ${{ job.workflow_sha || 'v1' }}
          path: skillgate
          sparse-checkout: dist
          persist-credentials: false
      - uses: actions/checkout@v7
        with: { path: repository, fetch-depth: 2, persist-credentials: false }
      - name: Set up
        if: inputs.setup != ''
        working-directory: repository
        env:
          SETUP: ${{ inputs.setup }}
        run: bash -eo pipefail -c "$SETUP"
      - uses: actions/download-artifact@v8
        with:
          name: skillgate-${{ needs.plan.outputs.id }}-plan
          path: ${{ runner.temp }}/skillgate-received
      - id: shard
        uses: ./skillgate
        with:
          mode: shard
          path: repository
          shard: ${{ matrix.shard }}
          received: ${{ runner.temp }}/skillgate-received
          out: ${{ runner.temp }}/skillgate-trials
          anthropic-base-url: ${{ inputs.anthropic-base-url }}
          anthropic-api-key: ${{ secrets.anthropic-api-key }}
          claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
          openai-api-key: ${{ secrets.openai-api-key }}
          gemini-api-key: ${{ secrets.gemini-api-key }}
          secrets: ${{ secrets.secrets }}
          # generated: shard-provider-values (edit src/execution/providers/services/, then run "npm run schemas")
          anthropic-custom-headers: ${{ secrets.anthropic-custom-headers }}
          anthropic-federation-rule-id: ${{ inputs.anthropic-federation-rule-id }}
          anthropic-organization-id: ${{ inputs.anthropic-organization-id }}
          anthropic-service-account-id: ${{ inputs.anthropic-service-account-id }}
          anthropic-workspace-id: ${{ inputs.anthropic-workspace-id }}
          aws-region: ${{ inputs.aws-region }}
          aws-role-arn: ${{ inputs.aws-role-arn }}
          bedrock-api-key: ${{ secrets.bedrock-api-key }}
          vertex-project-id: ${{ inputs.vertex-project-id }}
          vertex-region: ${{ inputs.vertex-region }}
          google-workload-identity-provider: ${{ inputs.google-workload-identity-provider }}
          google-service-account: ${{ inputs.google-service-account }}
          foundry-resource: ${{ inputs.foundry-resource }}
          azure-client-id: ${{ inputs.azure-client-id }}
          azure-tenant-id: ${{ inputs.azure-tenant-id }}
          foundry-api-key: ${{ secrets.foundry-api-key }}
          # end generated
      - if: always() && steps.shard.outputs.handover
        uses: actions/upload-artifact@v7
        with:
          name: skillgate-${{ needs.plan.outputs.id }}-${{ steps.shard.outputs.id }}
          path: ${{ steps.shard.outputs.handover }}
      - name: Keep each trial's files
        if: ${{ !cancelled() && steps.shard.outputs.handover }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: skillgate-trials-${{ needs.plan.outputs.id }}-${{ steps.shard.outputs.id }}
          path: ${{ runner.temp }}/skillgate-trials
          include-hidden-files: true

  # The same shards, for a provider that exchanges GitHub's OIDC token. This job inherits the caller's permissions,
  # because declaring "id-token: write" would keep the run from starting for every caller that does not grant it.
  shard-oidc: # zizmor: ignore[excessive-permissions]
    needs: plan
    if: needs.plan.outputs.shards != '[]' && needs.plan.outputs.oidc == 'true'
    runs-on: ${{ inputs.runs-on }}
    strategy: *shard-strategy
    steps: *shard-steps

  # The required check. It always runs, because a skipped job counts as green.
  # It declares no permissions: asking for more than the caller grants would keep the whole run from starting.
  gate: # zizmor: ignore[excessive-permissions]
    needs: [plan, shard, shard-oidc]
    if: always()
    runs-on: ${{ inputs.runs-on }}
    outputs:
      status: ${{ steps.gate.outputs.status }}
    steps:
      - name: Check out skillgate
        uses: actions/checkout@v7
        with:
          repository: ${{ job.workflow_repository || 'skillgate/skillgate' }}
          ref: ${{ job.workflow_sha || 'v1' }}
          path: skillgate
          sparse-checkout: dist
          persist-credentials: false
      # Whatever fails to arrive is reported by the steps below.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          pattern: skillgate-${{ needs.plan.outputs.id }}-*
          merge-multiple: true
          path: ${{ runner.temp }}/skillgate-received
      - id: merge
        uses: ./skillgate
        with:
          mode: merge
          received: ${{ runner.temp }}/skillgate-received
          shards-result: ${{ needs.plan.outputs.oidc == 'true' && needs.shard-oidc.result || needs.shard.result }}
          out: ${{ runner.temp }}/skillgate-merged
      - id: report
        if: steps.merge.outputs.skills != '0'
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: report.html
          path: ${{ steps.merge.outputs.report }}
          archive: false
          overwrite: true
      - id: gate
        uses: ./skillgate
        with:
          mode: gate
          received: ${{ runner.temp }}/skillgate-received
          out: ${{ runner.temp }}/skillgate-merged
          report-url: ${{ steps.report.outputs.artifact-url }}
