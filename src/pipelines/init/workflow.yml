name: Skills
on:
  pull_request:
  merge_group:
  push: { branches: [main] }
  schedule: [{ cron: "17 6 * * 1" }]
  workflow_dispatch:
    inputs:
      skills: { description: Skills to evaluate. Leave empty to evaluate all of them. }
      trials: { description: Number of trials per case. Leave empty to decide automatically. }
      model: { description: Model that the agent uses. }
      pull-request: { description: Number of the pull request from a fork that you want to evaluate. }
      commit: { description: Full SHA of the commit that you reviewed in that pull request. }
jobs:
  skillgate:
    uses: skillgate/skillgate/.github/workflows/skillgate.yml@v1
    permissions: { contents: write, issues: write, pull-requests: write, statuses: write, actions: write }
    secrets:
      anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
