# Users pin @v1. Releasing v1.x.y moves that tag, once CI has shown that the commit's dist/ is built from its source.
name: Release

on:
  release:
    types: [released]

permissions:
  contents: read

jobs:
  ci:
    if: startsWith(github.ref_name, 'v1.')
    uses: ./.github/workflows/ci.yml

  move-v1:
    needs: ci
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - name: Move the tag, or create it for the first release
        run: >-
          gh api --method PATCH "repos/$GITHUB_REPOSITORY/git/refs/tags/v1" -f "sha=$GITHUB_SHA" -F force=true
          || gh api "repos/$GITHUB_REPOSITORY/git/refs" -f ref=refs/tags/v1 -f "sha=$GITHUB_SHA"
