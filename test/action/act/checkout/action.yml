name: A stand-in for actions/checkout
description: Fetches from the folder REMOTES/OWNER/NAME, with the same depth, sparseness and detached HEAD
inputs:
  repository: { description: OWNER/NAME, default: "${{ github.repository }}" }
  ref: { description: A commit or a tag, default: "${{ github.sha }}" }
  path: { description: Where to, default: . }
  fetch-depth: { description: How many commits, default: "1" }
  sparse-checkout: { description: A folder, default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git init --quiet '${{ inputs.path }}' && cd '${{ inputs.path }}'
        git remote add origin "file://$REMOTES/${{ inputs.repository }}"
        if [ -n '${{ inputs.sparse-checkout }}' ]; then git sparse-checkout set '${{ inputs.sparse-checkout }}'; fi
        git fetch --quiet --depth='${{ inputs.fetch-depth }}' origin '${{ inputs.ref }}'
        git checkout --quiet --detach FETCH_HEAD
