# Gates the example skills in skills/, with the workflow and the Action of the same commit.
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

permissions: {}

jobs:
  skillgate:
    uses: ./.github/workflows/skillgate.yml
    permissions: { contents: write, issues: write, pull-requests: write, statuses: write, actions: write }
    with:
      setup: npm ci && npm run weather -- --background
      allow-host: 127.0.0.1:18787
    secrets:
      anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      # The example service's key, which is public.
      secrets: WEATHER_API_KEY=example-key-for-made-up-weather
