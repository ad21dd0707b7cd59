name: CI

on:
  pull_request:
  merge_group:
  push: { branches: [main] }
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 26, package-manager-cache: false }
      - name: Install micromamba
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo mamba-org/micromamba-releases --pattern micromamba-linux-64 --dir "$RUNNER_TEMP"
          sudo install "$RUNNER_TEMP/micromamba-linux-64" /usr/local/bin/micromamba
      - name: Allow the user namespaces that the sandbox and the workflow's tests need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install pasta without its AppArmor profiles, as the Action does
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq passt
          sudo apparmor_parser --remove /etc/apparmor.d/usr.bin.pas* || true
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 26, package-manager-cache: false }
      - run: npm ci
      - name: Run commands and the real agents in the Seatbelt sandbox
        run: >-
          npx vitest run
          test/execution/sandbox/exec.test.ts
          test/execution/sandbox/isolation.slow.test.ts
          test/execution/agents/contract.test.ts
      - name: Check that the relay is reachable and that the host's other ports are not
        run: npx vitest run test/execution/sandbox/network.programs.test.ts --testNamePattern 'through the relay'
